import Foundation
import Lc0Kit
import Testing

struct ChessTests {
    /// The counts are from the Chess Programming Wiki's "Perft Results" and "Chess960 Perft Results".
    @Test(arguments: [
        (Position.startFEN, 3, 8902),
        ("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -", 3, 97862),
        ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 4, 43238),
        ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1", 3, 9467),
        ("bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9", 3, 12189),
    ])
    func perft(fen: String, depth: Int, count: Int) throws {
        func leaves(_ position: inout Position, _ depth: Int) throws -> Int {
            if depth == 1 { return position.legalMoves.count }
            return try position.legalMoves.reduce(0) { total, move in
                try position.play(move)
                defer { position.undo() }
                return try total + leaves(&position, depth - 1)
            }
        }
        var position = try Position(fen: fen)
        #expect(try leaves(&position, depth) == count)
    }

    @Test func castlingIsReadBothWays() throws {
        let fen = "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1"
        for move in ["e1g1", "e1h1"] {
            let position = try Position(fen: fen, moves: [move])
            #expect(position.fen == "r3k2r/8/8/8/8/8/8/R4RK1 b kq - 1 1" && position.moves[0].uci == "e1g1")
            let before = try Position(fen: fen)
            let place = try #require(before.legalMoves.firstIndex(of: position.moves[0]))
            #expect(Encoding.classical.policyIndices(of: before)[place] == 103)
        }
        #expect(try Position(fen: fen, moves: ["e1h1"], chess960: true).moves[0].uci == "e1h1")
    }

    @Test func repetitionsAndUndo() throws {
        var position = try Position(moves: ["g1f3", "g8f6", "f3g1", "f6g8"])
        #expect(position.repetitions == 1 && position.fiftyMoveCount == 4)
        #expect(position.undo()?.uci == "f6g8" && position.repetitions == 0)
        #expect(position[Square("f6")!] == Piece(.black, .knight))
    }

    @Test(arguments: [
        ("", "it needs pieces"),
        ("4k3/8/8/8/8/8/4K3 w - -", "7 ranks"),
        ("4k3/8/8/8/8/8/8/4K4 w - -", "rank 1 has 9 squares"),
        ("4k3/8/8/8/8/8/8/4K2S w - -", "\"S\" is no piece"),
        ("8/8/8/8/8/8/8/4K3 w - -", "black has 0 kings"),
        ("4k3/8/8/8/8/8/8/P3K3 w - -", "a pawn is on a back rank"),
        ("4k3/8/8/8/8/8/8/4K3 x - -", "w or b"),
        ("4k3/4R3/8/8/8/8/8/4K3 w - -", "black is in check"),
        ("4k3/8/8/8/8/8/8/R3K3 w K -", "castling right \"K\""),
        ("4k3/8/8/8/8/8/8/RR2K3 w AB -", "one wing"),
        ("4k3/8/8/8/8/8/8/4K3 w - e6", "skipped \"e6\""),
        ("4k3/8/8/8/8/8/8/4K3 w - - -1 1", "whole numbers"),
    ])
    func aBadFENNamesItsFault(fen: String, cause: String) {
        do {
            _ = try Position(fen: fen)
            Issue.record("it was accepted")
        } catch {
            #expect(error.localizedDescription.contains(cause))
        }
    }

    @Test(arguments: [
        ("Nbd2", "b1d2"), ("Nb1-d2", "b1d2"), ("Nfd2!?", "f3d2"), ("0-0", "e1g1"), ("O-O+", "e1g1"),
        ("bxa8=Q+", "b7a8q"), ("b8N", "b7b8n"), ("b8=b", "b7b8b"), ("b7b8Q", "b7b8q"), ("exd6", "e5d6"),
        ("Nd2", "could be Nbd2 or Nfd2"), ("b8", "not legal"), ("d6", "not legal"), ("Kg1", "not legal"),
        ("O-O-O", "not legal"), ("Bxa8", "not legal"), ("e6=Q", "not legal"), ("b8=K", "is no move"),
    ])
    func sanAsPeopleWriteIt(text: String, meaning: String) throws {
        let position = try Position(fen: "r3k3/1P6/8/3pP3/8/5N2/8/1N2K2R w K d6 0 9")
        do {
            #expect(try position.move(text).uci == meaning)
        } catch {
            #expect(error.localizedDescription.contains(meaning) && meaning.contains(" "))
        }
    }

    @Test func aRestoredGameKeepsItsHistory() throws {
        let game = try Position(moves: ["Nf3", "Nf6", "Ng1", "Ng8", "Nf3", "Nf6", "Ng1"])
        var restored = try JSONDecoder().decode(Position.self, from: JSONEncoder().encode(game))
        #expect(try Set([game, restored, Position(fen: game.fen)]).count == 2)
        #expect(restored.outcome == nil && restored.lastMove?.uci == "f3g1")
        try restored.play("Ng8")
        #expect(restored.outcome?.reason == .threefoldRepetition && restored != game)
        restored.undo()
        #expect(restored == game)
    }

    @Test(arguments: [
        (2, Position.startFEN, "e2e4", "version 2"), (1, "8/8 w - -", "e2e4", "2 ranks"),
        (1, Position.startFEN, "e2e5", "e2e5 is not legal"), (1, Position.startFEN, "e4", "UCI"),
    ])
    func aBadSavedGameNamesItsFault(version: Int, fen: String, move: String, cause: String) throws {
        let json = #"{"version": \#(version), "fen": "\#(fen)", "moves": ["\#(move)"], "chess960": false}"#
        do {
            _ = try JSONDecoder().decode(Position.self, from: Data(json.utf8))
            Issue.record("it was accepted")
        } catch DecodingError.dataCorrupted(let context) {
            #expect(context.debugDescription.contains(cause))
        }
    }

    @Test func badMoves() {
        for text in ["", "e", "nf3", "NNf3", "e2e9", "e7e8k", "e2e4 ", "0000"] {
            #expect(throws: Lc0Error.unreadableMove(text)) { try Position(moves: [text]) }
        }
        #expect(throws: Lc0Error.illegalMove("e2e5", fen: Position.startFEN)) {
            try Position(moves: ["e2e5"])
        }
        let fen = "4k3/8/8/8/8/8/4K3/R6R w - - 0 1"
        #expect(throws: Lc0Error.ambiguousMove("Rd1", candidates: ["Rad1", "Rhd1"], fen: fen)) {
            try Position(fen: fen, moves: ["Rd1"])
        }
    }
}

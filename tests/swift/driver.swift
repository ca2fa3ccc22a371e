// Answers test_library.py. Each line of standard input is a question in JSON, and gets a line back.
import Foundation
import Lc0Kit

struct Question: Decodable {
    let fen: String
    let moves: [String]
    let chess960: Bool
    let format: Int
    let fill: String
    let depth: Int
    /// A stored game, which then stands in for the FEN and the moves.
    let saved: Position?
    /// Asks for the `Rules`, with these tags in the PGN.
    let tags: [String: String]?
}

struct Rules: Encodable {
    /// By each legal move in UCI notation.
    let san: [String: String]
    /// What each of those texts is read as.
    let read: [String: String]
    let movesBySquare: [String: [Move]]
    let outcome: [String]?
    let repetitions: Int
    let pgn: String
    let saved: Position

    init(_ position: Position, tags: [String: String]) throws {
        san = try Dictionary(uniqueKeysWithValues: position.legalMoves.map { ($0.uci, try position.san($0)) })
        read = try Dictionary(uniqueKeysWithValues: san.values.map { ($0, try position.move($0).uci) })
        let squares = (0..<64).map { Square(file: $0 % 8, rank: $0 / 8)! }
        movesBySquare = Dictionary(
            uniqueKeysWithValues: squares.map { ("\($0)", position.legalMoves(from: $0)) }
        )
        .filter { !$0.value.isEmpty }
        outcome = position.outcome.map { [$0.reason.rawValue, $0.winner.map { "\($0)" } ?? "draw"] }
        repetitions = position.repetitions
        pgn = position.pgn(tags: tags)
        saved = position
    }
}

struct Answer: Encodable {
    let fen: String
    let planes: Data
    let indices: [String: Int]
    let leaves: Int
    let rules: Rules?
}

func leaves(_ position: inout Position, _ depth: Int) throws -> Int {
    if depth == 1 { return position.legalMoves.count }
    return try position.legalMoves.reduce(0) { total, move in
        try position.play(move)
        defer { position.undo() }
        return try total + leaves(&position, depth - 1)
    }
}

let fills: [String: HistoryFill] = ["fen_only": .fenOnly, "always": .always, "no": .no]
while let line = readLine() {
    let question = try JSONDecoder().decode(Question.self, from: Data(line.utf8))
    let encoding = Encoding(number: question.format)!
    var position =
        try question.saved ?? Position(fen: question.fen, moves: question.moves, chess960: question.chess960)
    let indices = zip(position.legalMoves.map(\.uci), encoding.policyIndices(of: position))
    let planes = try encoding.planes(of: position, historyFill: fills[question.fill]!)
    let answer = Answer(
        fen: position.fen,
        planes: planes.withUnsafeBytes { Data($0) },
        indices: Dictionary(uniqueKeysWithValues: indices),
        leaves: try leaves(&position, question.depth),
        rules: try question.tags.map { try Rules(position, tags: $0) }
    )
    print(String(decoding: try JSONEncoder().encode(answer), as: UTF8.self))
}

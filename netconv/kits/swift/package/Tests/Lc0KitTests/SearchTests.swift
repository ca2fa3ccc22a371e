import Foundation
import Lc0Kit
import Testing

struct SearchTests {
    static func net(batchSizes: [Int] = []) throws -> Net {
        try Net(predictor: StandIn(batchSizes: batchSizes) { _, count in .even(count) })
    }

    @Test(arguments: [[], [1, 8], [16]]) func aMateInTwo(sizes: [Int]) async throws {
        var position = try Position(fen: "7k/8/5K2/8/8/8/8/R7 w - -")
        let result = try await Self.net(batchSizes: sizes).search(position, nodes: 1500)
        #expect(result.nodes == 1500 && result.moves.map(\.visits).reduce(0, +) == 1499)
        #expect(result.value > 0.8 && result.line.count == 3 && result.line.first == result.bestMove)
        for move in result.line { try position.play(move) }
        #expect(position.outcome?.winner == .white)
    }

    /// The net thinks that White always wins, so Black takes the draw.
    @Test(arguments: [
        ("7k/6P1/8/8/8/8/8/K7 b - -", "", "h8g7"),
        ("7k/p7/8/8/8/8/8/KR6 b - - 99 80", "", "h8"),
        ("1n5k/8/8/8/8/8/8/KR6 w - -", "b1c1 b8d7 c1b1 d7b8 b1c1 b8d7 c1b1", "d7b8"),
    ])
    func aDrawEndsALine(fen: String, moves: String, best: String) async throws {
        let predictor = StandIn { planes, count in .even(count, value: planes[108 * 64] == 0 ? 0.9 : -0.9) }
        let position = try Position(fen: fen, moves: moves.split(separator: " ").map(String.init))
        let result = try await Net(predictor: predictor).search(position, nodes: 200)
        #expect(result.line.count == 1 && result.line[0].uci.hasPrefix(best) && result.value == 0)
    }

    @Test func aFinishedGameGivesItsResult() async throws {
        let result = try await Self.net().search(Position(moves: ["f2f3", "e7e5", "g2g4", "d8h4"]))
        #expect(result.bestMove == nil && result.line.isEmpty && result.value == -1 && result.nodes == 1)
    }

    @Test func batchesHaveTheLargerSize() async throws {
        try await confirmation(expectedCount: 4) { fullBatch in
            let predictor = StandIn(batchSizes: [1, 8]) { _, count in
                if count == 8 { fullBatch() }
                return .even(count)
            }
            _ = try await Net(predictor: predictor).search(.start, nodes: 33)
        }
    }

    @Test func eachSideKeepsItsRating() async throws {
        // Only White has a queen, which is in plane 4 when White is to move.
        let predictor = StandIn(metadata: ["netconv.input_format": "1003"]) { planes, count in
            let isWhite = planes[4 * 64..<5 * 64].contains(1)
            #expect([planes[104 * 64], planes[105 * 64]] == (isWhite ? [0.2, 0.4] : [0.4, 0.2]))
            return .even(count)
        }
        var net = try Net(predictor: predictor)
        (net.rating, net.opponentRating) = (1000, 2000)
        _ = try await net.search(Position(fen: "7k/p7/8/8/8/8/PP6/QK6 w - -"), nodes: 40)
    }

    @Test func limits() async throws {
        let net = try Self.net()
        let hurried = try await net.search(.start, seconds: 0)
        #expect(hurried.nodes == 1 && hurried.line.count == 1 && hurried.moves.count == 20)
        #expect(try await net.search(.start, nodes: 30, seconds: 600).nodes == 30)
        #expect((1000..<4000).contains(try await net.search(.start, nodes: 4000, megabytes: 1).nodes))
        await #expect(throws: Lc0Error.self) { try await net.search(.start, nodes: 0) }
        await #expect(throws: Lc0Error.self) { try await net.search(.start, seconds: .nan) }
        await #expect(throws: Lc0Error.self) { try await net.search(.start, batchSize: 0) }
    }
}

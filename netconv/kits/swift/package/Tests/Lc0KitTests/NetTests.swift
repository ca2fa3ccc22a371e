import Foundation
import Lc0Kit
import Testing

struct NetTests {
    /// From the start, it gives 75% to e2e4 and 25% to d2d4. Its moves left is the fifty-move plane.
    static func net(batchSizes: [Int] = []) throws -> Net {
        let predictor = StandIn(batchSizes: batchSizes) { planes, count in
            #expect(planes.count == count * 112 * 64 && (batchSizes.isEmpty || batchSizes.contains(count)))
            var policy = [Float](repeating: -100, count: 1858)
            (policy[322], policy[293]) = (log(3), 0)
            return Prediction(
                policy: Array(repeatElement(policy, count: count).joined()),
                value: Array(repeatElement([log(2), 0, 0], count: count).joined()),
                movesLeft: (0..<count).map { planes[($0 * 112 + 109) * 64] }
            )
        }
        return try Net(predictor: predictor)
    }

    @Test func evaluation() throws {
        let evaluation = try Self.net().evaluate(.start)
        #expect(evaluation.bestMove?.uci == "e2e4" && evaluation.moves.count == 20)
        #expect(abs(evaluation.moves[0].probability - 0.75) < 1e-6)
        #expect(abs(try #require(evaluation.wdl).win - 0.5) < 1e-6 && abs(evaluation.value - 0.25) < 1e-6)
    }

    @Test(arguments: [[], [1], [4], [1, 4, 16], [64]]) func batches(sizes: [Int]) throws {
        let positions = try (0..<21).map { try Position(fen: "4k3/8/8/8/8/8/8/4K3 w - - \($0) 50") }
        #expect(
            try Self.net(batchSizes: sizes).evaluate(positions).map(\.movesLeft) == (0..<21).map(Double.init))
    }

    @Test(arguments: [(0, 1), (0.5, 0.9), (1, 0.75)]) func sampling(temperature: Double, share: Double) throws
    {
        let evaluation = try Self.net().evaluate(.start)
        func draws() throws -> [Move?] {
            var generator = SeededGenerator()
            return try (0..<2000).map { _ in
                try evaluation.sampleMove(temperature: temperature, using: &generator)
            }
        }
        #expect(abs(Double(try draws().count { $0 == evaluation.bestMove }) / 2000 - share) < 0.03)
        #expect(try draws() == draws())
        #expect(throws: Lc0Error.invalidTemperature(-1)) { try evaluation.sampleMove(temperature: -1) }
    }

    @Test func aFinishedGameHasNoMove() throws {
        let mated = try Position(moves: ["f2f3", "e7e5", "g2g4", "d8h4"])
        let evaluation = try Self.net().evaluate(mated)
        #expect(mated.isCheck && evaluation.bestMove == nil)
        #expect(try evaluation.sampleMove() == nil)
    }

    @Test func unusableModels() {
        let logits = [Float](repeating: 0, count: 1858)
        let right = Prediction(policy: logits, value: [0.5])
        let predictors = [
            StandIn(metadata: [:]) { _, _ in right },
            StandIn(metadata: ["netconv.input_format": "6"]) { _, _ in right },
            StandIn { _, _ in Prediction(policy: [0], value: [0]) },
            StandIn { _, _ in Prediction(policy: logits, value: [0, 0]) },
            StandIn { _, _ in Prediction(policy: logits, value: [.nan]) },
        ]
        for predictor in predictors {
            #expect(throws: Lc0Error.self) { try Net(predictor: predictor).evaluate(.start) }
        }
        #expect(throws: Never.self) {
            try Net(predictor: predictors[0], inputFormat: .classical).evaluate(.start)
        }
        #expect(throws: Lc0Error.self) { try BundledNet.named("no such net") }
    }
}

/// A linear congruential generator, with Knuth's constants.
private struct SeededGenerator: RandomNumberGenerator {
    var state: UInt64 = 1

    mutating func next() -> UInt64 {
        state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
        return state ^ state >> 32
    }
}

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
                try evaluation.chooseMove(temperature: temperature, floor: 0, using: &generator)
            }
        }
        #expect(abs(Double(try draws().count { $0 == evaluation.bestMove }) / 2000 - share) < 0.03)
        #expect(try draws() == draws())
        #expect(throws: Lc0Error.invalidSetting(cause: "a temperature must be 0 or more, not -1.0")) {
            try evaluation.chooseMove(temperature: -1)
        }
    }

    @Test(arguments: [(0, 20), (0.03, 2), (0.5, 1), (1, 1)]) func aFloor(floor: Double, moves: Int) throws {
        let evaluation = try Self.net().evaluate(.start)
        var generator = SeededGenerator()
        let drawn = try (0..<500).map { _ in
            try evaluation.chooseMove(temperature: 1000, floor: floor, using: &generator)
        }
        #expect(Set(drawn).count == moves && drawn.contains(evaluation.bestMove))
        #expect(throws: Lc0Error.self) { try evaluation.chooseMove(floor: .nan) }
    }

    @Test func aBotVariesButAvoidsRareMoves() throws {
        var policy = [Float](repeating: log(0.01), count: 1858)
        (policy[322], policy[293]) = (log(0.6), log(0.22))
        let answer = Prediction(policy: policy, value: [0])
        let evaluation = try Net(predictor: StandIn { _, _ in answer }).evaluate(.start)
        var generator = SeededGenerator()
        let drawn = try (0..<500).map { _ in try evaluation.chooseMove(using: &generator)?.uci }
        #expect(Set(drawn) == ["e2e4", "d2d4"])
    }

    @Test(arguments: [("7k/6Q1/5K2/8/8/8/8/8 b - -", -1), ("7k/8/5KQ1/8/8/8/8/8 b - -", 0)])
    func aFinishedGameGivesItsResult(fen: String, value: Double) throws {
        let position = try Position(fen: fen + " 7 60")
        let evaluation = try Self.net().evaluate(position)
        let wdl = try #require(evaluation.wdl)
        #expect([wdl.win, wdl.draw, wdl.loss] == [0, 1 + value, -value])
        #expect(evaluation.value == value && evaluation.movesLeft == 0 && evaluation.bestMove == nil)
        #expect(try evaluation.chooseMove() == nil)
        let old = try Net(predictor: StandIn { _, count in .even(count, value: 0.5) }).evaluate(position)
        #expect(old.value == value && old.wdl == nil && old.movesLeft == nil)
    }

    @Test(
        arguments: [
            (nil, nil, [0.3, 0.3]), (1000, nil, [0.2, 0.2]), (nil, 2000, [0.3, 0.4]), (-1, 9000, [0, 1]),
        ] as [(Double?, Double?, [Float])])
    func ratings(rating: Double?, opponentRating: Double?, expected: [Float]) throws {
        var net = try Net(
            predictor: StandIn(metadata: ["netconv.input_format": "1003"]) { planes, count in
                #expect([planes[104 * 64], planes[105 * 64]] == expected)
                return .even(count)
            })
        (net.rating, net.opponentRating) = (rating, opponentRating)
        #expect(try net.takesRatings && net.evaluate(.start).moves.count == 20)
        net.rating = .nan
        #expect(throws: Lc0Error.self) { try net.evaluate(.start) }
    }

    @Test(arguments: Encoding.all) func aNetReportsItsEncoding(encoding: Encoding) throws {
        let predictor = StandIn(metadata: ["netconv.input_format": String(encoding.number)]) { _, _ in
            Prediction(policy: [], value: [])
        }
        #expect(try Net(predictor: predictor).encoding == encoding)
        #expect(encoding.takesRatings == (encoding.number == 1003))
        #expect(encoding.isPlayableByLc0 == (encoding.number != 1003))
        #expect(throws: Lc0Error.self) {
            try Net(predictor: predictor, encoding: encoding == .maia3 ? .classical : .maia3)
        }
    }

    @Test func onlyMaia3TakesRatings() throws {
        var net = try Self.net()
        net.rating = 1500
        #expect(throws: Lc0Error.self) { try net.evaluate(.start) }
    }

    @Test(arguments: BundledNet.all) func names(net: BundledNet) throws {
        #expect(try BundledNet.named(net.name) == net && BundledNet.named(net.fileName) == net)
        #expect(throws: Lc0Error.unknownNet("no such net", known: BundledNet.all.map(\.name))) {
            try BundledNet.named("no such net")
        }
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
            try Net(predictor: predictors[0], encoding: .classical).evaluate(.start)
        }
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

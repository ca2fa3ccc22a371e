import Foundation
import Lc0Kit
import Lc0Proof
import Testing

/// Holds the library, and on Apple's systems the models too, to the vectors that netconv wrote.
@Suite(.serialized) struct VectorTests {
    @Test(arguments: BundledNet.all) func planes(net: BundledNet) throws {
        let vectors = try Vectors(of: net)
        let encoding = try #require(Encoding(number: vectors.inputFormat))
        try #require(!vectors.positions.isEmpty)
        for expected in vectors.positions {
            let position = try expected.position()
            let planes = try encoding.planes(
                of: position, rating: expected.rating, opponentRating: expected.opponentRating)
            try #require(expected.planes.count == 112)
            for (plane, digits) in expected.planes.enumerated() {
                let values = planes[64 * plane..<64 * (plane + 1)]
                let squares = values.reversed().reduce(UInt64(0)) { $0 << 1 | ($1 == 0 ? 0 : 1) }
                let number = expected.number(filling: plane)
                let valuesAreRight = values.allSatisfy { number == nil ? $0 == 0 || $0 == 1 : $0 == number }
                #expect(
                    squares == UInt64(digits, radix: 16) && valuesAreRight,
                    "plane \(plane) of \(expected.name)")
            }
        }
    }

    @Test(arguments: BundledNet.all) func indicesAndProbabilities(net: BundledNet) throws {
        let vectors = try Vectors(of: net)
        for expected in vectors.positions {
            let actual = try Net(predictor: expected.replay(vectors.inputFormat)).evaluate(
                expected.position())
            #expect(actual.moves.map(\.move.uci) == expected.legalMoves.map(\.uci), "\(expected.name)")
            #expect(actual.moves.map(\.index) == expected.legalMoves.map(\.index), "\(expected.name)")
            for (move, other) in zip(actual.moves, expected.legalMoves) {
                #expect(
                    abs(move.probability - other.probability) <= 1e-9 * other.probability, "\(expected.name)")
            }
            if expected.legalMoves.isEmpty { continue }  // the result takes the place of the net's chances
            for (chance, other) in zip(
                actual.wdl.map { [$0.win, $0.draw, $0.loss] } ?? [], expected.wdl ?? [])
            {
                #expect(abs(chance - other) < 1e-6, "\(expected.name)")
            }
        }
    }

    @Test(arguments: BundledNet.all) func modelIsInThePackage(net: BundledNet) throws {
        #expect(
            FileManager.default.fileExists(atPath: try net.url.appendingPathComponent("Manifest.json").path))
    }

    #if canImport(CoreML)
        @Test(arguments: BundledNet.all) func modelOnThisDevice(net: BundledNet) throws {
            #expect(try DeviceProof.run([net]))
        }
    #endif
}

extension Vectors.Case {
    var name: String { "\(fen) moves \(moves.joined(separator: " "))" }

    /// Nil for a plane that holds only 0 and 1.
    func number(filling plane: Int) -> Float? {
        switch plane {
        case 104: rating.map { Float(min(max($0 / 5000, 0), 1)) }
        case 105: opponentRating.map { Float(min(max($0 / 5000, 0), 1)) }
        case 109: fiftyMoveValue
        default: nil
        }
    }

    /// Answers as the net did, with a large logit for every illegal move.
    func replay(_ inputFormat: Int) -> StandIn {
        let (logits, value) = (legalMoves, wdl?.map { Float(log(max($0, 1e-30))) } ?? [Float(value ?? 0)])
        return StandIn(metadata: ["netconv.input_format": String(inputFormat)]) { _, _ in
            var policy = [Float](repeating: 99, count: MoveTable.moves.count)
            for move in logits where policy.indices.contains(move.index) { policy[move.index] = move.logit }
            return Prediction(policy: policy, value: value, movesLeft: movesLeft.map { [Float($0)] })
        }
    }
}

import Foundation
import Lc0Kit

/// How near a predictor comes to the vectors, and how fast it is.
public struct Trial: Sendable, CustomStringConvertible {
    public let label: String
    private let precision: String
    public let tolerance: Vectors.Tolerance
    // The largest errors in any position and at any batch size.
    public private(set) var logitError = 0.0
    public private(set) var valueError = 0.0
    public private(set) var movesLeftError = 0.0
    /// By batch size, with encoding and ranking.
    public private(set) var positionsPerSecond: [Int: Double] = [:]

    public var passed: Bool {
        logitError <= tolerance.logit && valueError <= tolerance.value
            && movesLeftError <= tolerance.movesLeft
    }

    /// Tries each batch size by itself, because Core ML prepares each one separately.
    public init(_ label: String, predictor: any Predictor, vectors: Vectors) throws {
        precision = predictor.metadata["netconv.precision"] ?? "fp16"
        guard let tolerance = vectors.tolerances[precision] else {
            throw Lc0Error.unusableModel(cause: "has a precision for which the vectors give no tolerance")
        }
        self.label = label
        self.tolerance = tolerance
        let positions = try vectors.positions.map {
            (try $0.position(), Ratings(mover: $0.rating, opponent: $0.opponentRating))
        }
        for size in predictor.batchSizes.isEmpty ? [1] : predictor.batchSizes {
            let net = try Net(predictor: OneSize(predictor: predictor, batchSizes: [size]))
            _ = try net.evaluate(Position.start)  // the first call prepares the device
            // Whole batches, so that no padding is timed.
            let count = (positions.count + size - 1) / size * size
            let filled = (0..<count).map { positions[$0 % positions.count] }
            let start = Date()
            let evaluations = try net.evaluate(filled, beforeEachBatch: {})
            positionsPerSecond[size] = Double(count) / Date().timeIntervalSince(start)
            for (row, evaluation) in evaluations.enumerated() {
                compare(evaluation, with: vectors.positions[row % positions.count])
            }
        }
    }

    private mutating func compare(_ actual: Evaluation, with expected: Vectors.Case) {
        // At a game's end the vectors hold the net's guess, and an evaluation holds the result.
        if expected.legalMoves.isEmpty, actual.moves.isEmpty { return }
        for move in expected.legalMoves {
            let logit = actual.moves.first { $0.index == move.index }?.logit
            logitError = max(logitError, distance(logit, Double(move.logit)))
        }
        let values = actual.wdl.map { [$0.win, $0.draw, $0.loss] } ?? [actual.value]
        let expectedValues = expected.wdl ?? [expected.value ?? .infinity]
        let errors =
            values.count == expectedValues.count ? zip(values, expectedValues).map(distance) : [.infinity]
        valueError = errors.reduce(valueError, max)
        movesLeftError = max(movesLeftError, distance(actual.movesLeft, expected.movesLeft))
    }

    public var description: String {
        func figure(_ error: Double, _ limit: Double) -> String {
            String(format: "%.2g (at most %.2g)", error, limit)
        }
        let speeds = positionsPerSecond.sorted { $0.key < $1.key }.map {
            String(format: "%.0f", $0.value) + " at batch \($0.key)"
        }
        return """
            \(passed ? "PASS" : "FAIL") \(label)
              errors: logit \(figure(logitError, tolerance.logit)), value \(figure(valueError, tolerance.value)), \
            moves left \(figure(movesLeftError, tolerance.movesLeft))
              positions per second in \(precision): \(speeds.joined(separator: ", "))
            """
    }
}

/// Infinite if only one of the two is there.
private func distance(_ first: Double?, _ second: Double?) -> Double {
    guard let first, let second else { return first == second ? 0 : .infinity }
    return abs(first - second)
}

private struct OneSize: Predictor {
    let predictor: any Predictor
    let batchSizes: [Int]
    var metadata: [String: String] { predictor.metadata }

    func predict(planes: [Float], count: Int) throws -> Prediction {
        try predictor.predict(planes: planes, count: count)
    }
}

import Foundation
import Lc0Kit
import Lc0Proof
import Testing

/// The judge of the models on a device must be able to fail.
struct TrialTests {
    static let vectors = """
        {"inputFormat": 1, "tolerances": {"fp16": {"logit": 0.04, "value": 0.02, "movesLeft": 1}},
         "positions": [{"fen": "\(Position.startFEN)", "moves": [], "chess960": false, "planes": [],
           "fiftyMoveValue": 0, "legalMoves": [{"uci": "e2e4", "index": 322, "logit": 1, "probability": 1}],
           "value": 0.5, "movesLeft": 80}]}
        """

    @Test(
        arguments: [
            (1.01, 0.51, 80.5, true), (1.1, 0.5, 80, false), (1, 0.6, 80, false), (1, 0.5, 82, false),
        ] as [(Float, Float, Float, Bool)])
    func onlyTheLargerBatchErrs(logit: Float, value: Float, movesLeft: Float, passes: Bool) throws {
        let predictor = StandIn(batchSizes: [1, 4]) { _, count in
            Prediction(
                policy: Array(repeating: count == 1 ? 1 : logit, count: count * 1858),
                value: Array(repeating: count == 1 ? 0.5 : value, count: count),
                movesLeft: Array(repeating: count == 1 ? 80 : movesLeft, count: count)
            )
        }
        let vectors = try JSONDecoder().decode(Vectors.self, from: Data(Self.vectors.utf8))
        let trial = try Trial("a stand-in", predictor: predictor, vectors: vectors)
        #expect(trial.passed == passes && trial.description.hasPrefix(passes ? "PASS" : "FAIL"))
        #expect(trial.positionsPerSecond.keys.sorted() == [1, 4])
    }

    /// The model's value is the difference of the two ratings' planes. The last position is a checkmate.
    @Test func eachPositionHasItsOwnRatings() throws {
        let cases: [(Int, Int, Double, [String])] = [
            (3000, 500, 0.5, []), (500, 1750, -0.25, []), (0, 0, 0, ["f3", "e5", "g4", "Qh4"]),
        ]
        let positions = cases.map { rating, opponentRating, value, moves in
            """
            {"fen": "\(Position.startFEN)", "moves": \(moves), "chess960": false, "planes": [],
             "fiftyMoveValue": 0, "legalMoves": [], "value": \(value),
             "rating": \(rating), "opponentRating": \(opponentRating)}
            """
        }
        let text = """
            {"inputFormat": 1003, "tolerances": {"fp16": {"logit": 0, "value": 1e-6, "movesLeft": 0}},
             "positions": [\(positions.joined(separator: ","))]}
            """
        let predictor = StandIn(metadata: ["netconv.input_format": "1003"], batchSizes: [2]) {
            planes, count in
            var answer = Prediction.even(count)
            for row in 0..<count {
                let rating: Int = (row * 112 + 104) * 64
                answer.value[row] = planes[rating] - planes[rating + 64]
            }
            return answer
        }
        let vectors = try JSONDecoder().decode(Vectors.self, from: Data(text.utf8))
        #expect(try Trial("a stand-in", predictor: predictor, vectors: vectors).passed)
    }
}

import Lc0Kit

/// A predictor whose answers the test makes up.
struct StandIn: Predictor {
    var metadata = ["netconv.input_format": "1"]
    var batchSizes: [Int] = []
    let answer: @Sendable ([Float], Int) throws -> Prediction

    func predict(planes: [Float], count: Int) throws -> Prediction { try answer(planes, count) }
}

extension Prediction {
    /// Likes all moves the same.
    static func even(_ count: Int, value: Float = 0) -> Prediction {
        Prediction(
            policy: Array(repeating: 0, count: count * 1858), value: Array(repeating: value, count: count))
    }
}

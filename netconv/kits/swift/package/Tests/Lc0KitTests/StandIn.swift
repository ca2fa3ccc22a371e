import Lc0Kit

/// A predictor whose answers the test makes up.
struct StandIn: Predictor {
    var metadata = ["netconv.input_format": "1"]
    var batchSizes: [Int] = []
    let answer: @Sendable ([Float], Int) throws -> Prediction

    func predict(planes: [Float], count: Int) throws -> Prediction { try answer(planes, count) }
}

/// Runs a model. `CoreMLPredictor` is one; write your own for another runtime, or for tests.
public protocol Predictor: Sendable {
    /// The model's metadata, such as `netconv.input_format`.
    var metadata: [String: String] { get }
    /// The batch sizes that the model takes. Empty if any will do.
    var batchSizes: [Int] { get }

    /// - Parameter planes: The planes of `count` positions, one after the other.
    func predict(planes: [Float], count: Int) throws -> Prediction
}

extension Predictor {
    public var batchSizes: [Int] { [] }
}

/// A model's outputs for a batch, with one position after the other in each.
public struct Prediction: Sendable {
    /// 1858 logits for each position.
    public var policy: [Float]
    /// Three numbers for win, draw and loss, or one from -1 to 1.
    public var value: [Float]
    public var movesLeft: [Float]?

    public init(policy: [Float], value: [Float], movesLeft: [Float]? = nil) {
        self.policy = policy
        self.value = value
        self.movesLeft = movesLeft
    }
}

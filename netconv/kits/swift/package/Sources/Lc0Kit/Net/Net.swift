/// A chess net: positions go in, and ranked legal moves come out.
public struct Net: Sendable {
    public let predictor: any Predictor
    public let encoding: Encoding
    /// Whether the net plays at any level, as Maia-3 does. Other nets throw if a rating is set.
    public var takesRatings: Bool { encoding.takesRatings }
    /// The rating of the side to move. Nil means 1500.
    public var rating: Double?
    /// The other side's rating. Nil means the same as `rating`.
    public var opponentRating: Double?
    /// Maia-3 ignores it, and always repeats the first position.
    public var historyFill = HistoryFill.fenOnly

    var ratings: Ratings { Ratings(mover: rating, opponent: opponentRating) }

    /// - Parameter encoding: Pass this only for a model whose metadata does not record its input format.
    public init(predictor: any Predictor, encoding named: Encoding? = nil) throws {
        guard let number = predictor.metadata["netconv.input_format"] ?? named.map({ String($0.number) }) else {
            throw Lc0Error.unusableModel(cause: "does not record its input format; pass its `encoding`")
        }
        guard let encoding = Int(number).flatMap(Encoding.init(number:)) else {
            throw Lc0Error.unusableModel(cause: "has the unknown input format \(number)")
        }
        if let named, named != encoding {
            throw Lc0Error.unusableModel(cause: "has the encoding \(encoding.name), not \(named.name)")
        }
        guard predictor.batchSizes.allSatisfy({ $0 > 0 }) else {
            throw Lc0Error.unusableModel(cause: "has the batch sizes \(predictor.batchSizes)")
        }
        self.predictor = predictor
        self.encoding = encoding
    }

    /// Evaluates away from the caller's actor. Cancelling the task throws `CancellationError`.
    public func evaluation(of position: Position) async throws -> Evaluation {
        try await evaluations(of: [position])[0]
    }

    /// Evaluates any number of positions, in batches of the sizes that the model takes.
    public func evaluations(of positions: [Position]) async throws -> [Evaluation] {
        try await inBackground { cancellation in
            try evaluate(positions.map { ($0, ratings) }, beforeEachBatch: cancellation.check)
        }
    }

    /// Blocks until the model has answered, unlike `evaluation(of:)`.
    public func evaluate(_ position: Position) throws -> Evaluation { try evaluate([position])[0] }

    /// Blocks until the model has answered, unlike `evaluations(of:)`.
    public func evaluate(_ positions: [Position]) throws -> [Evaluation] {
        try evaluate(positions.map { ($0, ratings) }, beforeEachBatch: {})
    }

    package func evaluate(_ inputs: [(Position, Ratings)], beforeEachBatch: () throws -> Void) throws
        -> [Evaluation]
    {
        var evaluations: [Evaluation] = []
        while evaluations.count < inputs.count {
            try beforeEachBatch()
            let size = batchSize(for: inputs.count - evaluations.count)
            evaluations += try evaluate(inputs[evaluations.count...].prefix(size), inBatchOf: size)
        }
        return evaluations
    }

    /// Picks the smallest batch that holds `count` positions, unless it would be mostly padding.
    private func batchSize(for count: Int) -> Int {
        let sizes = predictor.batchSizes.sorted()
        let (smaller, enough) = (sizes.last { $0 < count }, sizes.first { $0 >= count })
        if let enough, enough <= 2 * count { return enough }
        return smaller ?? enough ?? count
    }

    private func evaluate(_ inputs: ArraySlice<(Position, Ratings)>, inBatchOf size: Int) throws
        -> [Evaluation]
    {
        var planes: [Float] = []
        planes.reserveCapacity(size * Position.planesSize)
        for (position, ratings) in inputs {
            planes += try encoding.planes(
                of: position, historyFill: historyFill, rating: ratings.mover, opponentRating: ratings.opponent)
        }
        planes += repeatElement(0, count: (size - inputs.count) * Position.planesSize)

        let prediction = try predictor.predict(planes: planes, count: size)
        let (policyWidth, valueWidth) = (MoveTable.moves.count, prediction.value.count == size ? 1 : 3)
        guard prediction.policy.count == size * policyWidth, prediction.value.count == size * valueWidth,
            prediction.movesLeft?.count ?? size == size
        else {
            throw Lc0Error.unusableModel(
                cause:
                    "must give \(policyWidth) logits, 3 or 1 values and at most 1 moves left for each position"
            )
        }
        let isSoftmaxed = predictor.metadata["netconv.value"] == "wdl_probabilities"
        return try inputs.enumerated().map { row, input in
            try Evaluation(
                input.0, encoding,
                policy: prediction.policy[row * policyWidth..<(row + 1) * policyWidth],
                value: prediction.value[row * valueWidth..<(row + 1) * valueWidth].map(Double.init),
                isSoftmaxed: isSoftmaxed,
                movesLeft: prediction.movesLeft.map { Double($0[row]) }
            )
        }
    }
}

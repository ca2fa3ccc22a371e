/// A chess net: positions go in, and ranked legal moves come out.
public struct Net: Sendable {
    public let predictor: any Predictor
    /// For Maia-3 it is `classical`, which fits its move indices; its planes are `Position.maia3Planes`.
    public let inputFormat: InputFormat
    /// Whether the net is Maia-3, which plays at any level. Other nets throw if a rating is set.
    public let takesRatings: Bool
    /// The rating of the side to move. Nil means 1500.
    public var rating: Double?
    /// Nil means the same as `rating`.
    public var opponentRating: Double?
    /// Maia-3 ignores it, and always repeats the first position.
    public var historyFill = HistoryFill.fenOnly

    var ratings: Ratings { Ratings(mover: rating, opponent: opponentRating) }

    /// - Parameter inputFormat: Needed only for a model whose metadata does not say it.
    public init(predictor: any Predictor, inputFormat: InputFormat? = nil) throws {
        let recorded = predictor.metadata["netconv.input_format"]
        guard let number = recorded ?? inputFormat.map({ String($0.rawValue) }) else {
            throw Lc0Error.unusableModel(cause: "does not record its input format; name it")
        }
        takesRatings = number == "1003"
        guard let format = takesRatings ? .classical : Int(number).flatMap(InputFormat.init) else {
            throw Lc0Error.unusableModel(cause: "has the unknown input format \(number)")
        }
        guard inputFormat == nil || inputFormat?.rawValue == Int(number) else {
            throw Lc0Error.unusableModel(cause: "has the input format \(number), not the one that was named")
        }
        guard predictor.batchSizes.allSatisfy({ $0 > 0 }) else {
            throw Lc0Error.unusableModel(cause: "has the batch sizes \(predictor.batchSizes)")
        }
        self.predictor = predictor
        self.inputFormat = format
    }

    /// Evaluates away from the caller's actor. Cancelling the task throws `CancellationError`.
    public func evaluation(of position: Position) async throws -> Evaluation {
        try await evaluations(of: [position])[0]
    }

    /// The same for any number of positions, which are shared out among the model's batch sizes.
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

    /// The smallest size that holds them all, unless it would be mostly padding.
    private func batchSize(for count: Int) -> Int {
        let sizes = predictor.batchSizes.sorted()
        let (smaller, enough) = (sizes.last { $0 < count }, sizes.first { $0 >= count })
        if let enough, enough <= 2 * count { return enough }
        return smaller ?? enough ?? count
    }

    private func planes(of position: Position, _ ratings: Ratings) throws -> [Float] {
        if takesRatings {
            return try position.maia3Planes(rating: ratings.mover, opponentRating: ratings.opponent)
        }
        guard ratings.mover == nil, ratings.opponent == nil else {
            throw SettingError("only Maia-3 takes ratings; an Lc0 net, and so the first Maia, has one level")
        }
        return position.planes(for: inputFormat, historyFill: historyFill)
    }

    private func evaluate(_ inputs: ArraySlice<(Position, Ratings)>, inBatchOf size: Int) throws
        -> [Evaluation]
    {
        var planes: [Float] = []
        planes.reserveCapacity(size * Position.planesSize)
        for (position, ratings) in inputs { planes += try self.planes(of: position, ratings) }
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
                input.0, inputFormat,
                policy: prediction.policy[row * policyWidth..<(row + 1) * policyWidth],
                value: prediction.value[row * valueWidth..<(row + 1) * valueWidth].map(Double.init),
                isSoftmaxed: isSoftmaxed,
                movesLeft: prediction.movesLeft.map { Double($0[row]) }
            )
        }
    }
}

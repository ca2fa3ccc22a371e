/// A chess net: positions go in, and ranked legal moves come out.
public struct Net: Sendable {
    public let predictor: any Predictor
    public let inputFormat: InputFormat
    public var historyFill = HistoryFill.fenOnly

    /// - Parameter inputFormat: Needed only for a model whose metadata does not say it.
    public init(predictor: any Predictor, inputFormat: InputFormat? = nil) throws {
        let recorded = predictor.metadata["netconv.input_format"]
        guard let number = recorded ?? inputFormat.map({ String($0.rawValue) }) else {
            throw Lc0Error.unusableModel(cause: "does not record its input format; name it")
        }
        guard let format = Int(number).flatMap(InputFormat.init) else {
            throw Lc0Error.unusableModel(cause: "has the unknown input format \(number)")
        }
        guard inputFormat == nil || inputFormat == format else {
            throw Lc0Error.unusableModel(cause: "has the input format \(number), not the one that was named")
        }
        guard predictor.batchSizes.allSatisfy({ $0 > 0 }) else {
            throw Lc0Error.unusableModel(cause: "has the batch sizes \(predictor.batchSizes)")
        }
        self.predictor = predictor
        self.inputFormat = format
    }

    public func evaluate(_ position: Position) throws -> Evaluation { try evaluate([position])[0] }

    /// Any number of positions will do: they are shared out among the batch sizes that the model takes.
    public func evaluate(_ positions: [Position]) throws -> [Evaluation] {
        var evaluations: [Evaluation] = []
        while evaluations.count < positions.count {
            let size = batchSize(for: positions.count - evaluations.count)
            evaluations += try evaluate(positions[evaluations.count...].prefix(size), inBatchOf: size)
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

    private func evaluate(_ positions: ArraySlice<Position>, inBatchOf size: Int) throws -> [Evaluation] {
        var planes: [Float] = []
        planes.reserveCapacity(size * Position.planesSize)
        for position in positions { planes += position.planes(for: inputFormat, historyFill: historyFill) }
        planes += repeatElement(0, count: (size - positions.count) * Position.planesSize)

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
        return try positions.enumerated().map { row, position in
            try Evaluation(
                position, inputFormat,
                policy: prediction.policy[row * policyWidth..<(row + 1) * policyWidth],
                value: prediction.value[row * valueWidth..<(row + 1) * valueWidth].map(Double.init),
                isSoftmaxed: isSoftmaxed,
                movesLeft: prediction.movesLeft.map { Double($0[row]) }
            )
        }
    }
}

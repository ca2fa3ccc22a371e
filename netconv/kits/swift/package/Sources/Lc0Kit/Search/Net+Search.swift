import Dispatch

extension Net {
    /// Searches as Lc0 does, away from the caller's actor. Cancelling the task throws `CancellationError`.
    /// Leela's nets are weak without a search, and Maia plays like a person only without one.
    ///
    /// It ends at the first limit that it reaches. With neither `nodes` nor `seconds`, it takes 800 nodes.
    ///
    /// - Parameters:
    ///   - seconds: The time limit. A batch that has begun is still finished.
    ///   - batchSize: The most positions to evaluate at once. By default the model's largest size, or 1 if it
    ///     names none. Batches are faster, and 1 makes the most of each node.
    ///   - megabytes: The most memory for the tree. A megabyte holds about 2,000 nodes.
    public func search(
        _ position: Position, nodes: Int? = nil, seconds: Double? = nil, batchSize: Int? = nil,
        megabytes: Int = 64
    ) async throws -> SearchResult {
        let nodes = nodes ?? (seconds == nil ? 800 : .max)
        let batchSize = batchSize ?? predictor.batchSizes.max() ?? 1
        for (name, limit) in [("nodes", nodes), ("batchSize", batchSize), ("megabytes", megabytes)] {
            guard limit >= 1 else {
                throw Lc0Error.invalidSetting(cause: "\(name) must be 1 or more, not \(limit)")
            }
        }
        let seconds = seconds ?? .infinity
        guard seconds >= 0 else {
            throw Lc0Error.invalidSetting(cause: "seconds must be 0 or more, not \(seconds)")
        }

        let start = DispatchTime.now().uptimeNanoseconds
        return try await inBackground { cancellation in
            var elapsed: Double { Double(DispatchTime.now().uptimeNanoseconds - start) / 1e9 }
            var tree = Tree(position, try evaluate(position))
            while tree.canGrow, tree.visits < nodes, elapsed < seconds, tree.bytes / 1_000_000 < megabytes {
                try cancellation.check()
                try tree.grow(by: min(batchSize, nodes - tree.visits)) { leaves in
                    let inputs = leaves.map {
                        ($0, $0.sideToMove == position.sideToMove ? ratings : ratings.swapped)
                    }
                    return try evaluate(inputs, beforeEachBatch: cancellation.check)
                }
            }
            return tree.result
        }
    }
}

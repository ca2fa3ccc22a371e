/// What a search found, for the side to move.
public struct SearchResult: Equatable, Sendable {
    /// Every legal move, the best first: a mate in one, or else the one with the most visits.
    public let moves: [SearchedMove]
    /// The best move, and the best replies as far as they were searched.
    public let line: [Move]
    /// Of the best move, from -1 for a certain loss to 1. After checkmate or stalemate it is the result.
    public let value: Double
    /// The visits of all moves, and one for the position itself.
    public let nodes: Int

    /// Nil after checkmate or stalemate.
    public var bestMove: Move? { moves.first?.move }
}

public struct SearchedMove: Equatable, Sendable {
    public let move: Move
    public let visits: Int
    /// The mean of its visits, for the side that makes it. Nil if it had none.
    public let value: Double?
}

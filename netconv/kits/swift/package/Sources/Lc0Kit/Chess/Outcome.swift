/// How a game has ended.
public struct Outcome: Hashable, Sendable {
    public enum Reason: String, Sendable {
        case checkmate, stalemate
        /// Only kings are left, with one knight or with bishops that all stand on one colour.
        case insufficientMaterial
        /// A hundred plies have passed without a capture or a pawn move.
        case fiftyMoves
        /// The position stands for the third time.
        case threefoldRepetition
    }

    /// Nil for a draw.
    public let winner: Side?
    public let reason: Reason
}

extension Position {
    /// Nil while the game goes on. Fifty moves and a threefold repetition count without a claim, but
    /// `play` lets you go on after them.
    public var outcome: Outcome? { outcome(given: legalMoves) }

    /// For callers that have the legal moves already, which are most of the work.
    func outcome(given legalMoves: [Move]) -> Outcome? {
        if legalMoves.isEmpty, isCheck { return Outcome(winner: sideToMove.opponent, reason: .checkmate) }
        if board.hasInsufficientMaterial { return Outcome(winner: nil, reason: .insufficientMaterial) }
        if legalMoves.isEmpty { return Outcome(winner: nil, reason: .stalemate) }
        if fiftyMoveCount >= 100 { return Outcome(winner: nil, reason: .fiftyMoves) }
        if repetitions >= 2 { return Outcome(winner: nil, reason: .threefoldRepetition) }
        return nil
    }
}

extension Board {
    fileprivate var hasInsufficientMaterial: Bool {
        guard state.pawns | state.rooks | state.queens == 0 else { return false }
        if state.knights != 0 { return (state.knights | state.bishops).nonzeroBitCount == 1 }
        let lightSquares: Bitboard = 0x55AA_55AA_55AA_55AA
        return state.bishops & lightSquares == 0 || state.bishops & ~lightSquares == 0
    }
}

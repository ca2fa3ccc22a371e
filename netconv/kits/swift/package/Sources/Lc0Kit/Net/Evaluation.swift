import Foundation

public struct RankedMove: Equatable, Sendable {
    public let move: Move
    /// Its place among the policy's logits.
    public let index: Int
    public let logit: Double
    /// The softmax over the legal moves, at temperature 1.
    public let probability: Double
}

public struct WinDrawLoss: Equatable, Sendable {
    public let win: Double
    public let draw: Double
    public let loss: Double
}

/// What a net makes of one position, for the side to move.
public struct Evaluation: Equatable, Sendable {
    /// Every legal move, the best first. After checkmate or stalemate there is none, and the rest is the result.
    public let moves: [RankedMove]
    /// Nil for an old net that gives only `value`.
    public let wdl: WinDrawLoss?
    /// From -1 for a certain loss to 1 for a certain win.
    public let value: Double
    /// The plies until the game ends, if the net has this head.
    public let movesLeft: Double?

    /// Nil after checkmate or stalemate.
    public var bestMove: Move? { moves.first?.move }

    init(
        _ position: Position, _ encoding: Encoding,
        policy: ArraySlice<Float>, value: [Double], isSoftmaxed: Bool, movesLeft: Double?
    ) throws {
        let legal = position.legalMoves
        let indices = encoding.policyIndices(ofLegal: legal, on: position.board)
        let logits = indices.map { Double(policy[policy.startIndex + $0]) }
        guard (logits + value + [movesLeft ?? 0]).allSatisfy(\.isFinite) else {
            throw Lc0Error.unusableModel(cause: "gives numbers that are not finite in \(position.fen)")
        }
        let probabilities = softmax(logits)
        moves = legal.indices
            .map {
                RankedMove(
                    move: legal[$0], index: indices[$0], logit: logits[$0], probability: probabilities[$0])
            }
            .sorted { ($1.logit, $0.index) < ($0.logit, $1.index) }

        // No net has been trained to know that a game is over.
        let (isOver, isMate) = (legal.isEmpty, legal.isEmpty && position.isCheck)
        let chances = isOver ? [0, isMate ? 0 : 1, isMate ? 1 : 0] : isSoftmaxed ? value : softmax(value)
        wdl = value.count == 3 ? WinDrawLoss(win: chances[0], draw: chances[1], loss: chances[2]) : nil
        self.value = isOver || wdl != nil ? chances[0] - chances[2] : value[0]
        self.movesLeft = movesLeft.map { isOver ? 0 : $0 }
    }
}

func softmax(_ logits: [Double], temperature: Double = 1) -> [Double] {
    let largest = logits.max() ?? 0
    let weights = logits.map { exp(($0 - largest) / temperature) }
    let total = weights.reduce(0, +)
    return weights.map { $0 / total }
}

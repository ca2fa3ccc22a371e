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
    /// Every legal move, the best first. If there is none, the game is over and the rest means nothing.
    public let moves: [RankedMove]
    /// Nil for an old net that gives only `value`.
    public let wdl: WinDrawLoss?
    /// From -1 for a certain loss to 1 for a certain win.
    public let value: Double
    /// The plies until the game ends, if the net has this head.
    public let movesLeft: Double?

    /// Nil after checkmate or stalemate.
    public var bestMove: Move? { moves.first?.move }

    /// Draws a move. A temperature of 1 follows the net's probabilities, and 0 always gives the best move.
    public func sampleMove(temperature: Double = 1, using generator: inout some RandomNumberGenerator) throws
        -> Move?
    {
        guard temperature >= 0 else { throw Lc0Error.invalidTemperature(temperature) }
        guard temperature > 0 else { return bestMove }
        var rest = Double.random(in: 0..<1, using: &generator)
        for (ranked, share) in zip(moves, softmax(moves.map(\.logit), temperature: temperature)) {
            rest -= share
            if rest < 0 { return ranked.move }
        }
        return bestMove  // rounding has left the shares just short of 1
    }

    public func sampleMove(temperature: Double = 1) throws -> Move? {
        var generator = SystemRandomNumberGenerator()
        return try sampleMove(temperature: temperature, using: &generator)
    }

    init(
        _ position: Position, _ format: InputFormat,
        policy: ArraySlice<Float>, value: [Double], isSoftmaxed: Bool, movesLeft: Double?
    ) throws {
        let (board, legal) = (position.board, position.legalMoves)
        let orientation = Orientation(board, format)
        let indices = legal.map { MoveTable.index(ofLegal: $0, on: board, orientation) }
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

        let chances = isSoftmaxed ? value : softmax(value)
        wdl = value.count == 3 ? WinDrawLoss(win: chances[0], draw: chances[1], loss: chances[2]) : nil
        self.value = wdl.map { $0.win - $0.loss } ?? value[0]
        self.movesLeft = movesLeft
    }
}

private func softmax(_ logits: [Double], temperature: Double = 1) -> [Double] {
    let largest = logits.max() ?? 0
    let weights = logits.map { exp(($0 - largest) / temperature) }
    let total = weights.reduce(0, +)
    return weights.map { $0 / total }
}

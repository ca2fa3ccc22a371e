/// How a net reads a position and numbers its moves. `Net.encoding` is the one that a net needs.
public struct Encoding: Hashable, Sendable {
    /// The input format as a model's metadata stores it.
    public let number: Int
    public let name: String
    private let layout: Layout

    private enum Layout: Hashable {
        case lc0(Lc0Format)
        case maia3
    }

    /// Nearly all Lc0 nets use this encoding, and so do the first Maia nets.
    public static let classical = Encoding(1, "classical", .lc0([]))
    public static let maia3 = Encoding(1003, "Maia-3", .maia3)
    public static let all = [
        classical,
        Encoding(2, "castling planes", .lc0(.castlingSquares)),
        Encoding(3, "canonical", .lc0([.castlingSquares, .canonical])),
        Encoding(4, "canonical, hectoplies", .lc0(.canonicalHectoplies)),
        Encoding(5, "canonical v2", .lc0(.canonicalV2)),
        Encoding(132, "canonical, hectoplies, Armageddon", .lc0([.canonicalHectoplies, .armageddon])),
        Encoding(133, "canonical v2, Armageddon", .lc0([.canonicalV2, .armageddon])),
        maia3,
    ]

    /// Returns nil for a number that this kit does not know.
    public init?(number: Int) {
        guard let known = Self.all.first(where: { $0.number == number }) else { return nil }
        self = known
    }

    private init(_ number: Int, _ name: String, _ layout: Layout) {
        self.number = number
        self.name = name
        self.layout = layout
    }

    /// Whether the planes hold the players' ratings, so that one net plays at any level.
    public var takesRatings: Bool { layout == .maia3 }
    public var isPlayableByLc0: Bool { layout != .maia3 }

    /// Returns the net's input, in the order of `Position.planesShape`. The options are those of `Net`.
    public func planes(
        of position: Position, historyFill: HistoryFill = .fenOnly, rating: Double? = nil,
        opponentRating: Double? = nil
    ) throws -> [Float] {
        switch layout {
        case .maia3:
            return try position.maia3Planes(Ratings(mover: rating, opponent: opponentRating))
        case .lc0(let format):
            guard rating == nil, opponentRating == nil else {
                throw Lc0Error.invalidSetting(
                    cause: "a rating needs a Maia-3 net; for another level, load another net, such as maia-1900")
            }
            return position.lc0Planes(format, historyFill)
        }
    }

    /// Returns the place of each of `position.legalMoves` among the policy's logits, in the same order.
    public func policyIndices(of position: Position) -> [Int] {
        policyIndices(ofLegal: position.legalMoves, on: position.board)
    }

    func policyIndices(ofLegal moves: [Move], on board: Board) -> [Int] {
        let orientation =
            switch layout {
            case .lc0(let format): Orientation(board, format)
            case .maia3: Orientation(seenBy: board.us)
            }
        return moves.map { MoveTable.index(ofLegal: $0, on: board, orientation) }
    }
}

/// What stands in for the positions before the first known one.
public enum HistoryFill: Sendable {
    /// That position again, unless it is the standard start. This is Lc0's default.
    case fenOnly
    /// That position again, in any case.
    case always
    /// Empty planes.
    case no
}

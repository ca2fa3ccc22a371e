public enum Side: Sendable {
    case white, black

    public var opponent: Side { self == .white ? .black : .white }

    var backRank: Int { self == .white ? 0 : 7 }
    /// The step in ranks that this side's pawns make.
    var forward: Int { self == .white ? 1 : -1 }
}

public struct Piece: Hashable, Sendable {
    /// In the order of the net's planes.
    public enum Kind: CaseIterable, Sendable {
        case pawn, knight, bishop, rook, queen, king
    }

    public let side: Side
    public let kind: Kind

    public init(_ side: Side, _ kind: Kind) {
        self.side = side
        self.kind = kind
    }
}

extension Piece.Kind {
    static let promotions: [Piece.Kind] = [.queen, .rook, .bishop, .knight]

    var letter: Character {
        switch self {
        case .pawn: "p"
        case .knight: "n"
        case .bishop: "b"
        case .rook: "r"
        case .queen: "q"
        case .king: "k"
        }
    }

    init?(letter: Character) {
        guard let kind = Self.allCases.first(where: { $0.letter == letter }) else { return nil }
        self = kind
    }
}

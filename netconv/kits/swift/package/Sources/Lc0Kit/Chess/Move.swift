/// A move as UCI writes it. Castling is the king's move: by two files, or in Chess960 onto its rook.
public struct Move: Hashable, Sendable, CustomStringConvertible {
    public let from: Square
    public let to: Square
    public let promotion: Piece.Kind?

    public init(from: Square, to: Square, promotion: Piece.Kind? = nil) {
        self.from = from
        self.to = to
        self.promotion = promotion
    }

    /// From text such as "e2e4" or "e7e8q".
    public init(uci: String) throws {
        let promotion = Piece.Kind.promotions.first { uci.count == 5 && $0.letter == uci.last }
        guard uci.count == 4 || promotion != nil,
            let from = Square(String(uci.prefix(2))),
            let to = Square(String(uci.dropFirst(2).prefix(2)))
        else { throw Lc0Error.unreadableMove(uci) }
        self.init(from: from, to: to, promotion: promotion)
    }

    public var uci: String { from.description + to.description + (promotion.map { String($0.letter) } ?? "") }
    public var description: String { uci }
}

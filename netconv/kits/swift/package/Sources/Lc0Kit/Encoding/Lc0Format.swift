/// The ways in which an input format of Lc0 differs from the classical one.
struct Lc0Format: OptionSet, Hashable, Sendable {
    let rawValue: Int

    /// Castling rights are shown as the rooks' squares.
    static let castlingSquares = Lc0Format(rawValue: 1)
    /// The board is turned by its symmetries, and the history ends at the last irreversible move.
    static let canonical = Lc0Format(rawValue: 2)
    /// The fifty-move count is divided by 100.
    static let hectoplies = Lc0Format(rawValue: 4)
    /// The history shows only positions that were repeated.
    static let repetitionsOnly = Lc0Format(rawValue: 8)
    /// Plane 110 shows whether Black is to move.
    static let armageddon = Lc0Format(rawValue: 16)

    static let canonicalHectoplies: Lc0Format = [.castlingSquares, .canonical, .hectoplies]
    static let canonicalV2: Lc0Format = [.canonicalHectoplies, .repetitionsOnly]
}

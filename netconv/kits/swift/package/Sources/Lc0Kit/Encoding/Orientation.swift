/// The turns that lead from White's view of the board to the net's, for planes and moves alike.
struct Orientation {
    private var mirrorsRanks: Bool  // a1 and a8 change places
    private var mirrorsFiles = false  // a1 and h1
    private var reflects = false  // a1 and h8, after the other two

    init(seenBy side: Side) { mirrorsRanks = side == .black }

    init(_ board: Board, _ format: Lc0Format) {
        self.init(seenBy: board.us)
        guard format.contains(.canonical), board.state.castlingRooks == 0 else { return }

        // Without castling the board has symmetries. They bring our king into the triangle e1-h1-e4.
        let king = board.king(of: board.us)
        mirrorsFiles = turn(king).file < 4
        guard board.state.pawns == 0 else { return }
        if turn(king).rank >= 4 { mirrorsRanks.toggle() }
        let diagonal = turn(king).file + turn(king).rank
        reflects = diagonal == 7 ? reflectingLowers(board) : diagonal > 7
    }

    /// With the king on the diagonal, the first of these sets that is not symmetric decides.
    private func reflectingLowers(_ board: Board) -> Bool {
        let kinds: [Piece.Kind] = [.king, .queen, .rook, .knight, .bishop]
        let deciders = [board.occupied, board[board.us]] + kinds.map { board[$0] }
        var reflected = self
        reflected.reflects = true
        return deciders.map(reflected.turn).lexicographicallyPrecedes(deciders.map(turn))
    }

    func turn(_ square: Square) -> Square {
        let file = mirrorsFiles ? 7 - square.file : square.file
        let rank = mirrorsRanks ? 7 - square.rank : square.rank
        return Square(index: reflects ? 8 * (7 - file) + 7 - rank : 8 * rank + file)
    }

    private func turn(_ squares: Bitboard) -> Bitboard { squares.squares.reduce(0) { $0 | turn($1).bit } }
}

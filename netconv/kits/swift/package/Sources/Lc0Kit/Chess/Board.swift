/// One position without its history, and what a move does to it.
struct Board: Hashable, Sendable {
    /// For Lc0, two positions repeat each other if this is the same.
    struct State: Hashable {
        var white: Bitboard = 0, black: Bitboard = 0
        var pawns: Bitboard = 0, knights: Bitboard = 0, bishops: Bitboard = 0
        var rooks: Bitboard = 0, queens: Bitboard = 0, kings: Bitboard = 0
        var sideToMove = Side.white
        var castlingRooks: Bitboard = 0
        /// The square that a pawn has just skipped. As in Lc0, a move sets it only if an enemy pawn
        /// attacks that square, pinned or not.
        var enPassant: Square?
    }

    var state = State()
    var fiftyMoveCount = 0
    var moveNumber = 1
    var isChess960 = false

    var us: Side { state.sideToMove }
    var occupied: Bitboard { state.white | state.black }

    subscript(side: Side) -> Bitboard { side == .white ? state.white : state.black }

    subscript(kind: Piece.Kind) -> Bitboard {
        switch kind {
        case .pawn: state.pawns
        case .knight: state.knights
        case .bishop: state.bishops
        case .rook: state.rooks
        case .queen: state.queens
        case .king: state.kings
        }
    }

    subscript(side: Side, kind: Piece.Kind) -> Bitboard { self[side] & self[kind] }

    func king(of side: Side) -> Square { Square(index: self[side, .king].trailingZeroBitCount) }

    func piece(at square: Square) -> Piece? {
        guard occupied.contains(square) else { return nil }
        let side: Side = state.white.contains(square) ? .white : .black
        return Piece.Kind.allCases.first { self[$0].contains(square) }.map { Piece(side, $0) }
    }

    /// Puts the piece on an empty square, or takes it off its own.
    mutating func toggle(_ piece: Piece, at square: Square) {
        if piece.side == .white { state.white ^= square.bit } else { state.black ^= square.bit }
        switch piece.kind {
        case .pawn: state.pawns ^= square.bit
        case .knight: state.knights ^= square.bit
        case .bishop: state.bishops ^= square.bit
        case .rook: state.rooks ^= square.bit
        case .queen: state.queens ^= square.bit
        case .king: state.kings ^= square.bit
        }
    }

    /// The rook that takes part, if this legal move is castling.
    func castlingRook(of move: Move) -> Square? {
        guard state.kings.contains(move.from) else { return nil }
        if self[us].contains(move.to) { return move.to }
        guard abs(move.to.file - move.from.file) == 2 else { return nil }
        return move.to.onFile(move.to.file > move.from.file ? 7 : 0)
    }

    /// Where the king and this rook stand after castling.
    func castledSquares(with rook: Square) -> (king: Square, rook: Square) {
        rook.file > king(of: us).file ? (rook.onFile(6), rook.onFile(5)) : (rook.onFile(2), rook.onFile(3))
    }

    /// The board after this piece makes a move that is legal but for leaving the king in check.
    func after(_ move: Move, of kind: Piece.Kind) -> Board {
        var next = self
        next.fiftyMoveCount += 1
        next.state.enPassant = nil
        next.toggle(Piece(us, kind), at: move.from)
        if let rook = castlingRook(of: move) {
            let castled = castledSquares(with: rook)
            next.toggle(Piece(us, .rook), at: rook)
            next.toggle(Piece(us, .king), at: castled.king)
            next.toggle(Piece(us, .rook), at: castled.rook)
        } else {
            if let captured = piece(at: move.to) {
                next.toggle(captured, at: move.to)
                next.fiftyMoveCount = 0
            }
            next.toggle(Piece(us, move.promotion ?? kind), at: move.to)
        }
        if kind == .pawn {
            let behind = move.to.advanced(ranks: -us.forward)
            let isDoubleStep = abs(move.to.rank - move.from.rank) == 2
            if move.to == state.enPassant {
                next.toggle(Piece(us.opponent, .pawn), at: behind)
            } else if isDoubleStep, self[us.opponent, .pawn].pawnAttacks(of: us.opponent).contains(behind) {
                next.state.enPassant = behind
            }
            next.fiftyMoveCount = 0
        }
        next.state.castlingRooks &= ~(move.from.bit | move.to.bit | (kind == .king ? .rank(us.backRank) : 0))
        next.state.sideToMove = us.opponent
        next.moveNumber += us == .black ? 1 : 0
        return next
    }
}

/// The order of a net's policy logits. Its moves are seen by the side to move.
public enum MoveTable {
    /// Every move of a queen or a knight on an empty board, by from-square and then by to-square. Then the
    /// promotions in the same order, each to queen, rook and bishop. The plain move promotes to a knight.
    public static let moves: [Move] = {
        let plain = Bitboard.max.squares.flatMap { from in
            let reach =
                from.bit.rookAttacks(among: 0) | from.bit.bishopAttacks(among: 0) | from.bit.knightAttacks
            return reach.squares.map { Move(from: from, to: $0) }
        }
        let promoting = plain.filter {
            $0.from.rank == 6 && $0.to.rank == 7 && abs($0.from.file - $0.to.file) <= 1
        }
        let kinds: [Piece.Kind] = [.queen, .rook, .bishop]
        return plain
            + promoting.flatMap { move in kinds.map { Move(from: move.from, to: move.to, promotion: $0) } }
    }()

    private static let indices = Dictionary(uniqueKeysWithValues: zip(moves.map(key), moves.indices))

    static func index(ofLegal move: Move, on board: Board, _ orientation: Orientation) -> Int {
        let destination = board.castlingRook(of: move) ?? move.to  // castling is the king moving onto its rook
        let seen = Move(
            from: orientation.turn(move.from), to: orientation.turn(destination), promotion: move.promotion)
        return indices[key(seen)]!
    }

    private static func key(_ move: Move) -> Int {
        let promotion =
            switch move.promotion {
            case .queen: 1
            case .rook: 2
            case .bishop: 3
            default: 0
            }
        return (promotion * 64 + move.from.index) * 64 + move.to.index
    }
}

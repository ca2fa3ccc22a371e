// A net reads 112 planes of 8 x 8. "We" are the side to move now, in all of them.
//
//     0-103    eight slots of 13 planes, the current position first and then the ones before it:
//              our pawns, knights, bishops, rooks, queens, king; theirs; all ones if it is a repetition
//     104-107  castling rights
//     108      Black to move, or for canonical inputs the en passant file
//     109      the fifty-move count
//     110      Black to move, for Armageddon inputs
//     111      all ones
//
// Maia-3 reads fewer planes: see `maia3Planes`.

private let slotCount = 8
private let planesPerSlot = 13
private let highestRating = 5000.0

extension Position {
    /// The shape of one position's input: plane, rank, file.
    public static let planesShape = [112, 8, 8]
    static let planesSize = 112 * 64

    func lc0Planes(_ format: Lc0Format, _ historyFill: HistoryFill) -> [Float] {
        let (board, us, them) = (board, sideToMove, sideToMove.opponent)
        var planes = Planes(orientation: Orientation(board, format))

        for (slot, (shown, isRepetition)) in slots(format, historyFill).enumerated() {
            planes.markPieces(of: shown, inSlot: slot, us: us)
            planes.fill(slot * planesPerSlot + 12, if: isRepetition)
        }

        let (ours, theirs) = (board.castlingWings(of: us), board.castlingWings(of: them))
        if format.contains(.castlingSquares) {
            planes.mark(104, ours.queenside | theirs.queenside)
            planes.mark(105, ours.kingside | theirs.kingside)
        } else {
            planes.fill(104, if: ours.queenside != 0)
            planes.fill(105, if: ours.kingside != 0)
            planes.fill(106, if: theirs.queenside != 0)
            planes.fill(107, if: theirs.kingside != 0)
        }
        if !format.contains(.canonical) {
            planes.fill(108, if: us == .black)
        } else if let skipped = board.state.enPassant {
            planes.mark(108, .file(skipped.file) & .rank(them.backRank))
        }
        // Never divide by 99, as the trainer does: a net's stored weights already allow for that.
        planes.fill(109, with: Float(board.fiftyMoveCount) / (format.contains(.hectoplies) ? 100 : 1))
        planes.fill(110, if: format.contains(.armageddon) && us == .black)
        planes.fill(111, with: 1)
        return planes.values
    }

    /// Maia-3 reads only pieces and ratings. Each slot is seen by the side that was to move in it.
    func maia3Planes(_ ratings: Ratings) throws -> [Float] {
        var planes = Planes(orientation: Orientation(seenBy: sideToMove))
        let (mover, opponent) = ratings.withDefaults
        for (plane, rating) in [(104, mover), (105, opponent)] {
            guard rating.isFinite else {
                throw Lc0Error.invalidSetting(cause: "a rating must be a number, such as 1500, not \(rating)")
            }
            planes.fill(plane, with: Float(min(max(rating / highestRating, 0), 1)))
        }
        for slot in 0..<slotCount {
            let shown = boards[max(boards.count - 1 - slot, 0)]
            planes.orientation = Orientation(seenBy: shown.us)
            planes.markPieces(of: shown, inSlot: slot, us: shown.us)
        }
        return planes.values
    }

    /// The board for each slot in turn, and whether it had stood before. The other slots stay empty.
    private func slots(_ format: Lc0Format, _ fill: HistoryFill) -> [(Board, Bool)] {
        var slots: [(Board, Bool)] = []
        for age in 0..<boards.count + fillerCount(fill) where slots.count < slotCount {
            let ply = boards.count - 1 - age
            let shown = ply >= 0 ? boards[ply] : boards[0].beforeDoubleStep
            // Canonical inputs show only the positions that the game could still return to.
            let isPastReturn =
                shown.state.castlingRooks != board.state.castlingRooks || shown.state.enPassant != nil
            if format.contains(.canonical), age > 0, isPastReturn { break }
            let isRepetition = ply >= 0 && repetitions(at: ply) > 0
            if age == 0 || isRepetition || !format.contains(.repetitionsOnly) {
                slots.append((shown, isRepetition))
            }
            if format.contains(.canonical), shown.fiftyMoveCount == 0 { break }
        }
        return slots
    }

    private func fillerCount(_ fill: HistoryFill) -> Int {
        switch fill {
        case .always: slotCount
        case .fenOnly: boards[0].state == Position.start.board.state ? 0 : slotCount
        case .no: boards[0].state.enPassant == nil ? 0 : 1
        }
    }
}

private struct Planes {
    var orientation: Orientation
    var values = [Float](repeating: 0, count: Position.planesSize)

    mutating func markPieces(of board: Board, inSlot slot: Int, us: Side) {
        for (offset, kind) in Piece.Kind.allCases.enumerated() {
            mark(slot * planesPerSlot + offset, board[us, kind])
            mark(slot * planesPerSlot + 6 + offset, board[us.opponent, kind])
        }
    }

    /// The squares are as White sees them.
    mutating func mark(_ plane: Int, _ squares: Bitboard) {
        for square in squares.squares { values[64 * plane + orientation.turn(square).index] = 1 }
    }

    mutating func fill(_ plane: Int, with value: Float) {
        for index in 64 * plane..<64 * (plane + 1) { values[index] = value }
    }

    mutating func fill(_ plane: Int, if condition: Bool) {
        if condition { fill(plane, with: 1) }
    }
}

extension Board {
    fileprivate func castlingWings(of side: Side) -> (queenside: Bitboard, kingside: Bitboard) {
        let (rooks, leftOfKing) = (state.castlingRooks & self[side], self[side, .king] - 1)
        return (rooks & leftOfKing, rooks & ~leftOfKing)
    }

    /// With an en passant square, one thing is known about the past: where that pawn stood.
    fileprivate var beforeDoubleStep: Board {
        guard let skipped = state.enPassant else { return self }
        var earlier = self
        earlier.toggle(Piece(us.opponent, .pawn), at: skipped.advanced(ranks: 1))
        earlier.toggle(Piece(us.opponent, .pawn), at: skipped.advanced(ranks: -1))
        return earlier
    }
}

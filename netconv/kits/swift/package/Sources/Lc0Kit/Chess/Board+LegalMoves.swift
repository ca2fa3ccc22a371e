extension Board {
    var legalMoves: [Move] { legalMoves(from: .max) }

    func legalMoves(from origins: Bitboard) -> [Move] {
        var moves: [Move] = []
        moves.reserveCapacity(64)
        for kind in Piece.Kind.allCases {
            for from in (self[us, kind] & origins).squares {
                for to in (destinations(of: kind, on: from) & ~self[us]).squares {
                    let move = Move(from: from, to: to)
                    guard !after(move, of: kind).isInCheck(us) else { continue }
                    if kind == .pawn, to.rank == us.opponent.backRank {
                        moves += Piece.Kind.promotions.map { Move(from: from, to: to, promotion: $0) }
                    } else {
                        moves.append(move)
                    }
                }
            }
        }
        if self[us, .king] & origins != 0 {
            moves += (state.castlingRooks & self[us]).squares.compactMap(castling)
        }
        return moves
    }

    /// What the rules compare for a repetition. Unlike Lc0, they count an en passant square only if the
    /// capture is legal.
    var stateByTheRules: State {
        guard let skipped = state.enPassant else { return state }
        var ruled = state
        if !legalMoves(from: state.pawns).contains(where: { $0.to == skipped }) { ruled.enPassant = nil }
        return ruled
    }

    func isInCheck(_ side: Side) -> Bool { attacks(side.opponent, self[side, .king]) }

    /// Whether this side attacks any of the squares.
    private func attacks(_ side: Side, _ squares: Bitboard) -> Bool {
        var attackers = squares.pawnAttacks(of: side.opponent) & state.pawns
        attackers |= squares.knightAttacks & state.knights
        attackers |= squares.kingAttacks & state.kings
        attackers |= squares.bishopAttacks(among: occupied) & (state.bishops | state.queens)
        attackers |= squares.rookAttacks(among: occupied) & (state.rooks | state.queens)
        return attackers & self[side] != 0
    }

    private func destinations(of kind: Piece.Kind, on square: Square) -> Bitboard {
        switch kind {
        case .pawn: pawnDestinations(from: square)
        case .knight: square.bit.knightAttacks
        case .bishop: square.bit.bishopAttacks(among: occupied)
        case .rook: square.bit.rookAttacks(among: occupied)
        case .queen: square.bit.bishopAttacks(among: occupied) | square.bit.rookAttacks(among: occupied)
        case .king: square.bit.kingAttacks
        }
    }

    private func pawnDestinations(from square: Square) -> Bitboard {
        let oneStep = square.bit.ahead(for: us) & ~occupied
        let twoSteps = square.rank == us.backRank + us.forward ? oneStep.ahead(for: us) & ~occupied : 0
        let targets = self[us.opponent] | (state.enPassant?.bit ?? 0)
        return oneStep | twoSteps | (square.bit.pawnAttacks(of: us) & targets)
    }

    private func castling(with rook: Square) -> Move? {
        let (king, castled) = (king(of: us), castledSquares(with: rook))
        let kingsWay = Bitboard.span(king, castled.king)
        let others = occupied & ~king.bit & ~rook.bit
        guard (kingsWay | .span(rook, castled.rook)) & others == 0, !attacks(us.opponent, kingsWay) else {
            return nil
        }
        // In Chess960 the rook itself may have shielded the king's new square.
        let move = Move(from: king, to: isChess960 ? rook : castled.king)
        return after(move, of: .king).isInCheck(us) ? nil : move
    }
}

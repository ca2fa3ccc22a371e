extension Board {
    private struct Fault: Error {
        let cause: String
        init(_ cause: String) { self.cause = cause }
    }

    /// The two counters may be missing. Castling rights are KQkq, or the rooks' files.
    init(fen: String) throws {
        self.init()
        do throws(Fault) {
            let fields = fen.split(whereSeparator: \.isWhitespace).map(String.init)
            guard (4...6).contains(fields.count) else {
                throw Fault("it needs pieces, side to move, castling, en passant, and at most two counters")
            }
            try readPieces(fields[0])
            try readSideToMove(fields[1])
            try readCastling(fields[2])
            try readEnPassant(fields[3])
            try readCounters(fields[4...])
        } catch {
            throw Lc0Error.invalidFEN(fen, cause: error.cause)
        }
    }

    private mutating func readPieces(_ text: String) throws(Fault) {
        let rows = text.split(separator: "/", omittingEmptySubsequences: false)
        guard rows.count == 8 else { throw Fault("it has \(rows.count) ranks") }
        for (rank, row) in rows.reversed().enumerated() {
            var file = 0
            for letter in row {
                if let empty = Int(String(letter)), (1...8).contains(empty) {
                    file += empty
                    continue
                }
                guard letter.isASCII, let kind = Piece.Kind(letter: Character(letter.lowercased())) else {
                    throw Fault("\(letter.debugDescription) is no piece")
                }
                if let square = Square(file: file, rank: rank) {
                    toggle(Piece(letter.isUppercase ? .white : .black, kind), at: square)
                }
                file += 1
            }
            guard file == 8 else { throw Fault("rank \(rank + 1) has \(file) squares") }
        }
        for side in [Side.white, .black] where self[side, .king].nonzeroBitCount != 1 {
            throw Fault("\(side) has \(self[side, .king].nonzeroBitCount) kings")
        }
        guard state.pawns & (.rank(0) | .rank(7)) == 0 else { throw Fault("a pawn is on a back rank") }
    }

    private mutating func readSideToMove(_ text: String) throws(Fault) {
        guard text == "w" || text == "b" else { throw Fault("the side to move must be w or b") }
        state.sideToMove = text == "w" ? .white : .black
        guard !isInCheck(us.opponent) else { throw Fault("\(us.opponent) is in check, but not to move") }
    }

    private mutating func readCastling(_ text: String) throws(Fault) {
        for letter in text == "-" ? "" : text {
            let side: Side = letter.isUppercase ? .white : .black
            let king = king(of: side)
            guard king.rank == side.backRank, let rook = rook(named: letter, of: side) else {
                throw Fault("no king and rook fit the castling right \(letter.debugDescription)")
            }
            let others = state.castlingRooks & self[side] & ~rook.bit
            guard others.squares.allSatisfy({ ($0.file < king.file) != (rook.file < king.file) }) else {
                throw Fault("\(side) has two castling rights on one wing")
            }
            state.castlingRooks |= rook.bit
            isChess960 = isChess960 || king.file != 4 || (rook.file != 0 && rook.file != 7)
        }
    }

    /// K and Q stand for the outermost rook on their wing.
    private func rook(named letter: Character, of side: Side) -> Square? {
        let rooks = self[side, .rook] & .rank(side.backRank)
        let queenside = self[side, .king] - 1
        return switch letter.lowercased() {
        case "k": (rooks & ~queenside).highest
        case "q": (rooks & queenside).lowest
        case let file: rooks.squares.first { $0.description.hasPrefix(file) }
        }
    }

    private mutating func readEnPassant(_ text: String) throws(Fault) {
        guard text != "-" else { return }
        guard let square = Square(text), square.rank == us.opponent.backRank - 2 * us.forward,
            self[us.opponent, .pawn].contains(square.advanced(ranks: -us.forward)),
            occupied & (square.bit | square.bit.ahead(for: us)) == 0
        else { throw Fault("no pawn can just have skipped \(text.debugDescription)") }
        state.enPassant = square
    }

    private mutating func readCounters(_ fields: ArraySlice<String>) throws(Fault) {
        let counters = fields.compactMap { UInt32($0) }.map(Int.init)
        guard counters.count == fields.count else { throw Fault("the counters must be whole numbers") }
        fiftyMoveCount = counters.first ?? 0
        moveNumber = max(counters.dropFirst().first ?? 1, 1)
    }

    var fen: String {
        let pieces = (0..<8).reversed().map(fenRow).joined(separator: "/")
        let rights = castlingLetters(of: .white).uppercased() + castlingLetters(of: .black)
        let fields = [pieces, us == .white ? "w" : "b", rights.isEmpty ? "-" : rights]
        return
            "\(fields.joined(separator: " ")) \(state.enPassant?.description ?? "-") \(fiftyMoveCount) \(moveNumber)"
    }

    private func fenRow(_ rank: Int) -> String {
        var (row, empty) = ("", 0)
        for square in Bitboard.rank(rank).squares {
            guard let piece = piece(at: square) else {
                empty += 1
                continue
            }
            row += empty > 0 ? String(empty) : ""
            row += piece.side == .white ? piece.kind.letter.uppercased() : String(piece.kind.letter)
            empty = 0
        }
        return row + (empty > 0 ? String(empty) : "")
    }

    private func castlingLetters(of side: Side) -> String {
        let letters = (state.castlingRooks & self[side]).squares.reversed().map { rook in
            "kq".first { self.rook(named: $0, of: side) == rook } ?? rook.description.first!
        }
        return String(letters)
    }
}

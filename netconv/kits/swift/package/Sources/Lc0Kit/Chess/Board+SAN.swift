// Standard algebraic notation (SAN) is how people and PGN files write moves: e4, Nbd2, exd8=Q+, O-O.

extension Board {
    func san(ofLegal move: Move) -> String {
        let kind = piece(at: move.from)!.kind
        let next = after(move, of: kind)
        let check = !next.isInCheck(next.us) ? "" : next.legalMoves.isEmpty ? "#" : "+"
        if let castling = castlingSAN(of: move) { return castling + check }

        let isCapture = occupied.contains(move.to) || (kind == .pawn && move.from.file != move.to.file)
        let target = (isCapture ? "x" : "") + move.to.description
        guard kind == .pawn else { return kind.capital + origin(of: move, kind) + target + check }
        let file = isCapture ? String(move.from.description.prefix(1)) : ""
        let promotion = move.promotion.map { "=" + $0.capital } ?? ""
        return file + target + promotion + check
    }

    /// The legal moves that the text can mean, or nil if it is not SAN.
    func legalMoves(matching san: String) -> [Move]? {
        var text = Substring(san)
        while let last = text.last, "+#!?".contains(last) { text.removeLast() }
        let castling = String(text.map { $0 == "0" ? "O" : $0 })
        if castling == "O-O" || castling == "O-O-O" {
            return legalMoves(from: state.kings).filter { castlingSAN(of: $0) == castling }
        }
        guard let parts = SANParts(text) else { return nil }
        return legalMoves(from: self[parts.kind] & parts.origins).filter {
            $0.to == parts.to && $0.promotion == parts.promotion && castlingRook(of: $0) == nil
        }
    }

    private func castlingSAN(of move: Move) -> String? {
        castlingRook(of: move).map { $0.file > move.from.file ? "O-O" : "O-O-O" }
    }

    /// As much of the piece's square as tells it from the others of its kind that can go to the same place.
    private func origin(of move: Move, _ kind: Piece.Kind) -> String {
        let rivals = legalMoves(from: self[kind] & ~move.from.bit).filter { $0.to == move.to }.map(\.from)
        let name = move.from.description
        if rivals.isEmpty { return "" }
        if !rivals.contains(where: { $0.file == move.from.file }) { return String(name.prefix(1)) }
        if !rivals.contains(where: { $0.rank == move.from.rank }) { return String(name.suffix(1)) }
        return name
    }
}

/// What the text of a move other than castling says.
private struct SANParts {
    let kind: Piece.Kind
    /// The squares that the piece may come from.
    let origins: Bitboard
    let to: Square
    let promotion: Piece.Kind?

    /// Reads from the end, since only there is it certain what a letter stands for.
    init?(_ text: Substring) {
        var rest = text
        func take(oneOf letters: String) -> Int? {
            guard let index = Array(letters).firstIndex(where: { $0 == rest.last }) else { return nil }
            rest.removeLast()
            return index
        }

        promotion = Piece.Kind.promotions.first { take(oneOf: $0.capital + String($0.letter)) != nil }
        if promotion != nil { _ = take(oneOf: "=") }
        guard let rank = take(oneOf: "12345678"), let file = take(oneOf: "abcdefgh") else { return nil }
        to = Square(index: 8 * rank + file)
        _ = take(oneOf: "x-")
        let (fromRank, fromFile) = (take(oneOf: "12345678"), take(oneOf: "abcdefgh"))
        kind = Piece.Kind.allCases.first { take(oneOf: $0.capital) != nil } ?? .pawn
        guard rest.isEmpty else { return nil }

        // A pawn that names no file goes straight ahead.
        let files = (fromFile ?? (kind == .pawn ? file : nil)).map(Bitboard.file) ?? .max
        origins = files & (fromRank.map(Bitboard.rank) ?? .max)
    }
}

extension Piece.Kind {
    fileprivate var capital: String { letter.uppercased() }
}

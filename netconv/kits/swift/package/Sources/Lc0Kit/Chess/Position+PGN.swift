extension Position {
    /// The game as a PGN file.
    ///
    /// - Parameter tags: Such as `["White": "Ada"]`. A `Result` of 1-0, 0-1 or 1/2-1/2 records a resignation
    ///   or an agreed draw; otherwise `outcome` decides. `FEN`, `SetUp` and `Variant` always come from the
    ///   game. What PGN does not allow becomes a space in a value, and an X in a name.
    public func pgn(tags: [String: String] = [:]) -> String {
        var tags = Dictionary(tags.sorted(by: <).map { (tagName($0.key), $0.value) }) { _, last in last }
        let result: String = ["1-0", "0-1", "1/2-1/2"].first { $0 == tags["Result"] } ?? resultOnTheBoard
        let needsFEN = isChess960 || boards[0].fen != Self.startFEN
        tags["Result"] = result
        tags["FEN"] = needsFEN ? boards[0].fen : nil
        tags["SetUp"] = needsFEN ? "1" : nil
        tags["Variant"] = isChess960 ? "Chess960" : nil

        // Every PGN game starts with these seven tags, in this order.
        let required = ["Event", "Site", "Date", "Round", "White", "Black", "Result"]
        let header = (required + tags.keys.filter { !required.contains($0) }.sorted()).map { name in
            let unknown = name == "Date" ? "????.??.??" : "?"
            return "[\(name) \"\(tagValue(tags[name] ?? unknown))\"]\n"
        }
        return header.joined() + "\n" + wrapped(numberedMoves + [result]) + "\n\n"
    }

    private var resultOnTheBoard: String {
        guard let outcome else { return "*" }
        return outcome.winner.map { $0 == .white ? "1-0" : "0-1" } ?? "1/2-1/2"
    }

    private var numberedMoves: [String] {
        moves.enumerated().map { ply, move in
            let before = boards[ply]
            let san = before.san(ofLegal: move)
            if before.us == .white { return "\(before.moveNumber). \(san)" }
            return ply == 0 ? "\(before.moveNumber)... \(san)" : san
        }
    }
}

/// PGN allows letters and digits in a name, and underscores after the first of them.
private func tagName(_ text: String) -> String {
    let name = text.enumerated().map { place, letter -> Character in
        let isAllowed = letter.isASCII && (letter.isLetter || letter.isNumber || (letter == "_" && place > 0))
        return isAllowed ? letter : "X"
    }
    return name.isEmpty ? "X" : String(name)
}

/// Goes by scalars, because a quote with an accent on it is another `Character`, but still ends the value.
private func tagValue(_ text: String) -> String {
    let escaped = text.unicodeScalars.map { scalar -> String in
        if scalar == "\"" || scalar == "\\" { return "\\" + String(scalar) }
        let isControl = scalar.properties.generalCategory == .control || Character(scalar).isNewline
        return isControl ? " " : String(scalar)
    }
    return escaped.joined()
}

/// PGN keeps the lines of moves under 80 characters.
private func wrapped(_ words: [String]) -> String {
    var lines: [String] = []
    for word in words {
        if let last = lines.last, last.count + 1 + word.count < 80 {
            lines[lines.count - 1] += " " + word
        } else {
            lines.append(word)
        }
    }
    return lines.joined(separator: "\n")
}

/// A position is stored as its whole game, so that repetitions, `undo` and a net's view of the history
/// survive: `{"version": 1, "fen": "<the first position>", "moves": ["e2e4"], "chess960": false}`.
/// Apps keep these, so every later release must read this form.
extension Position: Codable {
    private enum CodingKeys: String, CodingKey {
        case version, fen, moves, chess960
    }

    private static let storedVersion = 1

    /// Replays the game. Anything but a legal one throws a `DecodingError` that names the cause.
    public init(from decoder: any Decoder) throws {
        let stored = try decoder.container(keyedBy: CodingKeys.self)
        let version = try stored.decode(Int.self, forKey: .version)
        guard version == Self.storedVersion else {
            let cause = "the game was saved in version \(version), and this kit reads \(Self.storedVersion)"
            throw DecodingError.dataCorruptedError(forKey: .version, in: stored, debugDescription: cause)
        }
        let fen = try stored.decode(String.self, forKey: .fen)
        let moves = try stored.decode([Move].self, forKey: .moves)
        let chess960 = try stored.decode(Bool.self, forKey: .chess960)
        self = try decoder.validating { try Position(fen: fen, moves: moves.map(\.uci), chess960: chess960) }
    }

    public func encode(to encoder: any Encoder) throws {
        var stored = encoder.container(keyedBy: CodingKeys.self)
        try stored.encode(Self.storedVersion, forKey: .version)
        try stored.encode(boards[0].fen, forKey: .fen)
        try stored.encode(moves, forKey: .moves)
        try stored.encode(isChess960, forKey: .chess960)
    }
}

/// A move is stored as its text in UCI notation.
extension Move: Codable {
    public init(from decoder: any Decoder) throws {
        let uci = try decoder.singleValueContainer().decode(String.self)
        self = try decoder.validating { try Move(uci: uci) }
    }

    public func encode(to encoder: any Encoder) throws {
        var stored = encoder.singleValueContainer()
        try stored.encode(uci)
    }
}

extension Decoder {
    /// Turns the kit's error into the kind that callers of a decoder expect.
    fileprivate func validating<Value>(_ make: () throws -> Value) throws -> Value {
        do {
            return try make()
        } catch {
            throw DecodingError.dataCorrupted(
                .init(codingPath: codingPath, debugDescription: "\(error)", underlyingError: error))
        }
    }
}

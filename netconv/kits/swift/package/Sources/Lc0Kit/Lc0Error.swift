import Foundation

/// What the library throws. Errors of Core ML and of the file system pass through as they are.
public enum Lc0Error: Error, Equatable {
    // Add no case: an app's `switch` over all of them would no longer compile.
    case invalidFEN(String, cause: String)
    /// The text is no move at all: not in UCI notation, nor in SAN where that is taken too.
    case notUCI(String)
    /// No legal move fits, or in SAN more than one.
    case illegalMove(String, fen: String)
    case invalidTemperature(Double)
    case unknownNet(String, known: [String])
    case unusableModel(cause: String)
}

extension Lc0Error: LocalizedError, CustomStringConvertible {
    public var description: String {
        switch self {
        case .invalidFEN(let fen, let cause): "\(fen.debugDescription) is no valid FEN: \(cause)"
        case .notUCI(let text):
            "\(text.debugDescription) is no move in UCI notation, such as e2e4 or e7e8q; "
                + "a position also reads SAN, such as Nf3"
        case .illegalMove(let move, let fen): Self.whyIllegal(move, in: fen)
        case .invalidTemperature(let value): "a temperature must be 0 or more, not \(value)"
        case .unknownNet(let name, let known):
            "there is no net \(name.debugDescription); the package has \(known.joined(separator: ", "))"
        case .unusableModel(let cause): "the model \(cause)"
        }
    }

    public var errorDescription: String? { description }

    private static func whyIllegal(_ move: String, in fen: String) -> String {
        guard let board = try? Board(fen: fen), let matches = board.legalMoves(matching: move),
            matches.count > 1
        else { return "\(move) is not legal in \(fen)" }
        return "\(move) could be \(matches.map(board.san).joined(separator: " or ")) in \(fen)"
    }
}

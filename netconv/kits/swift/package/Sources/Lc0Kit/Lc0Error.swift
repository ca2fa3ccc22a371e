import Foundation

/// What the library throws. Errors of Core ML and of the file system pass through as they are.
public enum Lc0Error: Error, Equatable {
    case invalidFEN(String, cause: String)
    /// The text is neither UCI notation nor, where that is accepted too, SAN.
    case unreadableMove(String)
    case illegalMove(String, fen: String)
    /// The text fits several legal moves, which `candidates` lists in SAN.
    case ambiguousMove(String, candidates: [String], fen: String)
    /// A rating, a temperature, a floor or a search's limit cannot be used.
    case invalidSetting(cause: String)
    case unknownNet(String, known: [String])
    case unusableModel(cause: String)
}

extension Lc0Error: LocalizedError, CustomStringConvertible {
    public var description: String {
        switch self {
        case .invalidFEN(let fen, let cause): "\(fen.debugDescription) is no valid FEN: \(cause)"
        case .unreadableMove(let text):
            "\(text.debugDescription) is no move in UCI notation, such as e2e4 or e7e8q; "
                + "a position also reads SAN, such as Nf3"
        case .illegalMove(let move, let fen): "\(move) is not legal in \(fen)"
        case .ambiguousMove(let move, let candidates, let fen):
            "\(move) could be \(candidates.joined(separator: " or ")) in \(fen)"
        case .invalidSetting(let cause): cause
        case .unknownNet(let name, let known):
            "there is no net \(name.debugDescription); the package has \(known.joined(separator: ", "))"
        case .unusableModel(let cause): "the model \(cause)"
        }
    }

    public var errorDescription: String? { description }
}

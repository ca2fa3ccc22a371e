import Foundation

/// What the library throws. Errors of Core ML and of the file system pass through as they are.
public enum Lc0Error: Error, Equatable {
    case invalidFEN(String, cause: String)
    case notUCI(String)
    case illegalMove(String, fen: String)
    case invalidTemperature(Double)
    case unknownNet(String, known: [String])
    case unusableModel(cause: String)
}

extension Lc0Error: LocalizedError, CustomStringConvertible {
    public var description: String {
        switch self {
        case .invalidFEN(let fen, let cause): "\(fen.debugDescription) is no valid FEN: \(cause)"
        case .notUCI(let text): "\(text.debugDescription) is no move in UCI notation, such as e2e4 or e7e8q"
        case .illegalMove(let move, let fen): "\(move) is not legal in \(fen)"
        case .invalidTemperature(let value): "a temperature must be 0 or more, not \(value)"
        case .unknownNet(let name, let known):
            "there is no net \(name.debugDescription); the package has \(known.joined(separator: ", "))"
        case .unusableModel(let cause): "the model \(cause)"
        }
    }

    public var errorDescription: String? { description }
}

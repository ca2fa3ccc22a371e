import Foundation
import Lc0Kit

/// What `netconv vectors` writes: positions, and what a net must make of each.
public struct Vectors: Decodable, Sendable {
    /// The largest errors that rounding explains.
    public struct Tolerance: Decodable, Sendable {
        public let logit: Double
        public let value: Double
        public let movesLeft: Double
    }

    public struct LegalMove: Decodable, Sendable {
        public let uci: String
        public let index: Int
        public let logit: Float
        public let probability: Double
    }

    public struct Case: Decodable, Sendable {
        public let fen: String
        public let moves: [String]
        public let chess960: Bool
        /// For each plane, the squares that are not 0, as 16 hexadecimal digits.
        public let planes: [String]
        public let fiftyMoveValue: Float
        /// For Maia-3 alone.
        public let rating: Double?
        public let opponentRating: Double?
        public let legalMoves: [LegalMove]
        public let wdl: [Double]?
        public let value: Double?
        public let movesLeft: Double?

        public func position() throws -> Position { try Position(fen: fen, moves: moves, chess960: chess960) }
    }

    public let inputFormat: Int
    /// By the model's precision.
    public let tolerances: [String: Tolerance]
    public let positions: [Case]

    public init(contentsOf url: URL) throws {
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        self = try decoder.decode(Vectors.self, from: Data(contentsOf: url))
    }

    public init(of net: BundledNet) throws {
        guard
            let url = Bundle.module.url(forResource: net.name, withExtension: "json", subdirectory: "Vectors")
        else {
            throw Lc0Error.unusableModel(cause: "\(net.name) has no vectors in the app's resources")
        }
        try self.init(contentsOf: url)
    }
}

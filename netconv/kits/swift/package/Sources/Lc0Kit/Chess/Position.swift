/// A chess position with the moves that led to it. Nets read the last eight positions, so keep one
/// `Position` for the whole game rather than making a new one from each FEN.
public struct Position: Sendable {
    public static let startFEN = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
    public static let start = try! Position(fen: startFEN)

    /// The moves that were played since the FEN.
    public private(set) var moves: [Move] = []
    /// The FEN's board, and the one after each move.
    private(set) var boards: [Board]

    /// - Parameters:
    ///   - moves: Moves to play from there, in UCI notation.
    ///   - chess960: Writes castling as the king moving onto its rook. That is so in any case if the FEN
    ///     has castling rights that only Chess960 knows.
    public init(fen: String = startFEN, moves: [String] = [], chess960: Bool = false) throws {
        var board = try Board(fen: fen)
        board.isChess960 = board.isChess960 || chess960
        boards = [board]
        for move in moves { try play(move) }
    }

    var board: Board { boards[boards.count - 1] }

    public var fen: String { board.fen }
    public var sideToMove: Side { board.us }
    public var isCheck: Bool { board.isInCheck(sideToMove) }
    /// Empty after checkmate or stalemate.
    public var legalMoves: [Move] { board.legalMoves }
    /// The plies since the last capture or pawn move.
    public var fiftyMoveCount: Int { board.fiftyMoveCount }
    /// How often this position has stood before.
    public var repetitions: Int { repetitions(at: boards.count - 1) }

    public subscript(square: Square) -> Piece? { board.piece(at: square) }

    public mutating func play(_ uci: String) throws { try play(Move(uci: uci)) }

    /// Outside Chess960 too, castling may be given as the king moving onto its rook.
    public mutating func play(_ move: Move) throws {
        let move = try legalMove(meaning: move)
        boards.append(board.after(move, of: board.piece(at: move.from)!.kind))
        moves.append(move)
    }

    /// Takes back the last move, if there is one.
    @discardableResult
    public mutating func undo() -> Move? {
        guard let move = moves.popLast() else { return nil }
        boards.removeLast()
        return move
    }

    func legalMove(meaning move: Move) throws -> Move {
        let match = legalMoves.first { legal in
            legal == move || board.castlingRook(of: legal).map { Move(from: legal.from, to: $0) } == move
        }
        guard let match else { throw Lc0Error.illegalMove(move.uci, fen: fen) }
        return match
    }

    func repetitions(at ply: Int) -> Int {
        let reversible = boards[max(ply - boards[ply].fiftyMoveCount, 0)..<ply]
        return reversible.count { $0.state == boards[ply].state }
    }
}

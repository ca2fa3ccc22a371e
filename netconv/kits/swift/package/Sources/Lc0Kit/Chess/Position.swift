/// A chess position with the moves that led to it. Nets read the last eight positions, so keep one
/// `Position` for the whole game rather than making a new one from each FEN.
///
/// Two positions are equal if they are the same game: the same first FEN, and the same moves since.
public struct Position: Hashable, Sendable {
    public static let startFEN = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
    public static let start = try! Position(fen: startFEN)

    /// The moves that were played since the FEN.
    public private(set) var moves: [Move] = []
    /// The FEN's board, and the one after each move.
    private(set) var boards: [Board]

    /// - Parameters:
    ///   - moves: Moves to play from there, in UCI notation or SAN.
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
    public var isChess960: Bool { board.isChess960 }
    public var lastMove: Move? { moves.last }
    /// Empty after checkmate or stalemate.
    public var legalMoves: [Move] { board.legalMoves }
    /// The plies since the last capture or pawn move.
    public var fiftyMoveCount: Int { board.fiftyMoveCount }
    /// How often this position has stood before, by the rules of chess.
    public var repetitions: Int {
        let now = board.stateByTheRules
        return reversibleBoards(before: boards.count - 1).count { $0.stateByTheRules == now }
    }

    public subscript(square: Square) -> Piece? { board.piece(at: square) }

    /// The legal moves of the piece on this square. A promotion is four moves, one for each new piece.
    public func legalMoves(from square: Square) -> [Move] { board.legalMoves(from: square.bit) }

    /// The legal move that the text means, in UCI notation (g1f3) or in SAN (Nf3).
    public func move(_ text: String) throws -> Move {
        if let move = try? Move(uci: text) { return try legalMove(meaning: move) }
        guard let matches = board.legalMoves(matching: text) else { throw Lc0Error.unreadableMove(text) }
        guard let move = matches.first else { throw Lc0Error.illegalMove(text, fen: fen) }
        guard matches.count == 1 else {
            throw Lc0Error.ambiguousMove(text, candidates: matches.map(board.san), fen: fen)
        }
        return move
    }

    /// A legal move in SAN, such as Nf3, exd8=Q+ or O-O. Ask before you play it.
    public func san(_ move: Move) throws -> String { board.san(ofLegal: try legalMove(meaning: move)) }

    /// Plays a move given in UCI notation or in SAN.
    public mutating func play(_ text: String) throws { play(legal: try move(text)) }

    /// Outside Chess960 too, castling may be given as the king moving onto its rook.
    public mutating func play(_ move: Move) throws { play(legal: try legalMove(meaning: move)) }

    /// Plays a move from `legalMoves` without checking it again.
    mutating func play(legal move: Move) {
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
        let match = legalMoves(from: move.from).first { legal in
            legal == move || board.castlingRook(of: legal).map { Move(from: legal.from, to: $0) } == move
        }
        guard let match else { throw Lc0Error.illegalMove(move.uci, fen: fen) }
        return match
    }

    /// How often the board at this ply had stood before, as Lc0 counts it for a net's planes.
    func repetitions(at ply: Int) -> Int {
        reversibleBoards(before: ply).count { $0.state == boards[ply].state }
    }

    /// The boards since the last capture or pawn move. No earlier one can come back.
    private func reversibleBoards(before ply: Int) -> ArraySlice<Board> {
        boards[max(ply - boards[ply].fiftyMoveCount, 0)..<ply]
    }
}

// An app as it could be written against the kit of release 0.2.0, with every public name of that kit.
// It must compile against each later one, so never change it to fit the kit.
import CoreML
import Foundation
import Lc0Kit
import Lc0Proof

func readme() throws {
    let net = try Net()
    var position = try Position(fen: Position.startFEN, moves: ["e2e4", "e7e5"])
    let evaluation = try net.evaluate(position)
    if let move = evaluation.bestMove { try position.play(move) }

    var generator = SystemRandomNumberGenerator()
    _ = try evaluation.sampleMove(temperature: 1, using: &generator)
    _ = try (Net(named: "maia-1100"), Net(computeUnits: .cpuOnly), net.evaluate([position, position]))
    _ = try DeviceProof.run()
}

/// In async code Swift prefers an async overload, so one with an old name would demand an `await` here.
func awayFromTheMainThread(_ position: Position) async throws -> Move? {
    let net = try Net()
    _ = try (Net(named: "maia-1100"), Net(named: nil, computeUnits: .all), net.evaluate([position]))
    _ = try (CoreMLPredictor(BundledNet.named(nil)), Net(predictor: Constant()), DeviceProof.run())
    _ = try net.predictor.predict(planes: [], count: 0)
    return try await Task.detached { try net.evaluate(position).bestMove }.value
}

@MainActor final class Game {
    var position = Position.start

    func reply(with net: Net) async throws {
        let move = try await Task.detached { [position] in try net.evaluate(position).sampleMove() }.value
        if let move { try position.play(move) }
    }
}

func chess() throws {
    let square: Square = Square("e2") ?? Square(file: 4, rank: 1)!
    let _: (Int, Int, Int, String) = (square.index, square.file, square.rank, square.description)
    let piece = Piece(Side.white.opponent, .knight)
    let _: (Side, Piece.Kind, [Piece.Kind]) = (piece.side, piece.kind, Piece.Kind.allCases)
    let move = try Move(uci: "e2e4")
    let _: (Square, Square, Piece.Kind?) = (move.from, move.to, move.promotion)
    let _: (String, String) = (move.uci, move.description)
    let _: Set<Move> = [Move(from: square, to: square), Move(from: square, to: square, promotion: .queen)]
    let _: (Set<Square>, Set<Piece>, any LosslessStringConvertible) = ([square], [piece], square)

    var position = try Position(fen: Position.startFEN, moves: [], chess960: true)
    try position.play("e2e4")
    position.undo()
    let legalMoves = position.legalMoves
    let _: (Move?, [Move], [Move], Piece?) = (position.undo(), position.moves, legalMoves, position[square])
    let _: (String, Side, Bool) = (position.fen, position.sideToMove, position.isCheck)
    let _: (Int, Int, [Int]) = (position.fiftyMoveCount, position.repetitions, Position.planesShape)
    let _: [Float] = position.planes(for: .classical) + position.planes(for: .canonical, historyFill: .no)
    let _: Move = try MoveTable.moves[Position().policyIndex(of: move, for: .classical)]
    let _: [InputFormat?] = InputFormat.allCases.map { InputFormat(rawValue: $0.rawValue) }
}

/// None of these has a `default`, so a new case would stop them from compiling.
func switches(_ error: Lc0Error, _ side: Side, _ kind: Piece.Kind, _ format: InputFormat, _ fill: HistoryFill)
{
    switch error {
    case .invalidFEN(let fen, cause: let cause): print(fen + cause)
    case .notUCI(let text): print(text + "")
    case .illegalMove(let move, fen: let fen): print(move + fen)
    case .invalidTemperature(let temperature): print(temperature + 0.5)
    case .unknownNet(let name, known: let known): print([name] + known)
    case .unusableModel(cause: let cause): print(cause + "")
    }
    let _: (String, String?, Bool) = (error.description, error.errorDescription, error == .notUCI(""))
    switch side {
    case .white, .black: break
    }
    switch kind {
    case .pawn, .knight, .bishop, .rook, .queen, .king: break
    }
    switch format {
    case .classical, .castlingPlanes, .canonical, .canonicalHectoplies, .canonicalV2: break
    case .canonicalHectopliesArmageddon, .canonicalV2Armageddon: break
    }
    switch fill {
    case .fenOnly, .always, .no: break
    }
}

struct Constant: Predictor {
    let metadata = ["netconv.input_format": "1"]

    func predict(planes: [Float], count: Int) throws -> Prediction {
        var prediction = Prediction(policy: [], value: [])
        (prediction.policy, prediction.value, prediction.movesLeft) = ([0], [0], nil)
        return Prediction(policy: prediction.policy, value: prediction.value, movesLeft: [0])
    }
}

func nets(model: MLModel) throws {
    let bundled: BundledNet = try BundledNet.named("maia-1100")
    let _: (String, String, URL) = (bundled.name, bundled.fingerprint, try bundled.url)
    let _: Set<BundledNet> = Set(BundledNet.all)
    _ = try CoreMLPredictor(bundled, computeUnits: .cpuOnly)
    let predictor = try CoreMLPredictor(model: model)
    let _: ([String: String], [Int], [Int]) = (
        predictor.metadata, predictor.batchSizes, Constant().batchSizes
    )
    let _: Prediction = try predictor.predict(planes: [], count: 0)

    var net = try Net(predictor: predictor, inputFormat: .classical)
    net.historyFill = .always
    let _: (any Predictor, InputFormat) = (net.predictor, net.inputFormat)
    let evaluations: [Evaluation] = try net.evaluate([.start]) + [Position.start].map(net.evaluate)
    let evaluation: Evaluation = try net.evaluate(.start)
    let (ranked, wdl): (RankedMove, WinDrawLoss?) = (evaluation.moves[0], evaluation.wdl)
    let _: (Move, Int, Double, Double) = (ranked.move, ranked.index, ranked.logit, ranked.probability)
    let _: [Double?] = [wdl?.win, wdl?.draw, wdl?.loss, evaluation.movesLeft]
    let _: (Double, Move?) = (evaluation.value, try evaluation.sampleMove(temperature: 0.5))
    var generator = SystemRandomNumberGenerator()
    let _: Move? = try evaluation.sampleMove(using: &generator)
    let _: [any Equatable & Sendable] = [evaluations, ranked, wdl, bundled]
}

func proof(file: URL) throws {
    try DeviceProof.run(BundledNet.all)
    _ = try Vectors(contentsOf: file)
    _ = try JSONDecoder().decode(Vectors.self, from: Data())
    let vectors = try Vectors(of: BundledNet.all[0])
    let _: (Int, [String: Vectors.Tolerance]) = (vectors.inputFormat, vectors.tolerances)
    let first: Vectors.Case = vectors.positions[0]
    let _: (String, [String], Bool, Position) = (first.fen, first.moves, first.chess960, try first.position())
    let _: ([String], Float, [Double]?) = (first.planes, first.fiftyMoveValue, first.wdl)
    let _: (Double?, Double?) = (first.value, first.movesLeft)
    let move: Vectors.LegalMove = first.legalMoves[0]
    let _: (String, Int, Float, Double) = (move.uci, move.index, move.logit, move.probability)

    let trial = try Trial("constant", predictor: Constant(), vectors: vectors)
    let _: (String, String, Bool) = (trial.label, trial.description, trial.passed)
    let _: [Double] = [trial.tolerance.logit, trial.tolerance.value, trial.tolerance.movesLeft]
    let _: [Double] = [trial.logitError, trial.valueError, trial.movesLeftError]
    let _: ([Int: Double], [any Sendable]) = (trial.positionsPerSecond, [trial, vectors])
}

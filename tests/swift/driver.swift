// Answers test_library.py. Each line of standard input is a question in JSON, and gets a line back.
import Foundation
import Lc0Kit

struct Question: Decodable {
    let fen: String
    let moves: [String]
    let chess960: Bool
    let format: Int
    let fill: String
    let depth: Int
}

struct Answer: Encodable {
    let fen: String
    let planes: Data
    let indices: [String: Int]
    let leaves: Int
}

func leaves(_ position: inout Position, _ depth: Int) throws -> Int {
    if depth == 1 { return position.legalMoves.count }
    return try position.legalMoves.reduce(0) { total, move in
        try position.play(move)
        defer { position.undo() }
        return try total + leaves(&position, depth - 1)
    }
}

let fills: [String: HistoryFill] = ["fen_only": .fenOnly, "always": .always, "no": .no]
while let line = readLine() {
    let question = try JSONDecoder().decode(Question.self, from: Data(line.utf8))
    let format = InputFormat(rawValue: question.format)!
    var position = try Position(fen: question.fen, moves: question.moves, chess960: question.chess960)
    let indices = try position.legalMoves.map { ($0.uci, try position.policyIndex(of: $0, for: format)) }
    let answer = Answer(
        fen: position.fen,
        planes: position.planes(for: format, historyFill: fills[question.fill]!).withUnsafeBytes { Data($0) },
        indices: Dictionary(uniqueKeysWithValues: indices),
        leaves: try leaves(&position, question.depth)
    )
    print(String(decoding: try JSONEncoder().encode(answer), as: UTF8.self))
}

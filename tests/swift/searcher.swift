// Searches for test_search.py, which plays the model. A line of JSON asks for a search. Each batch goes out as a
// line of base64, and a line of JSON comes back. A line of moves and visits ends the search.
import Foundation
import Lc0Kit

struct OverPipes: Predictor {
    let metadata = ["netconv.input_format": "1", "netconv.value": "wdl_probabilities"]

    func predict(planes: [Float], count: Int) throws -> Prediction {
        FileHandle.standardOutput.write(planes.withUnsafeBytes { Data($0) }.base64EncodedData() + [10])
        let outputs = try JSONDecoder().decode([Data].self, from: Data(readLine()!.utf8)).map { data in
            data.withUnsafeBytes { Array($0.bindMemory(to: Float.self)) }
        }
        return Prediction(policy: outputs[0], value: outputs[1])
    }
}

struct Question: Decodable {
    let fen: String
    let moves: [String]
    let nodes: Int
    let batch: Int
}

while let line = readLine() {
    let question = try JSONDecoder().decode(Question.self, from: Data(line.utf8))
    let result = try await Net(predictor: OverPipes()).search(
        Position(fen: question.fen, moves: question.moves), nodes: question.nodes, batchSize: question.batch)
    let visits = result.moves.map { "\($0.move):\($0.visits)" }.joined(separator: " ")
    FileHandle.standardOutput.write(Data("\(visits)\n".utf8))
}

extension Evaluation {
    /// Draws a move for a bot, whose games should vary without freak blunders. Nil if there is no move.
    ///
    /// - Parameters:
    ///   - temperature: 1 follows the net's probabilities, less favours its better moves, and 0 gives the best.
    ///   - floor: Moves whose `probability` is lower are left out. The best move always stays.
    public func chooseMove(
        temperature: Double = 0.8, floor: Double = 0.03, using generator: inout some RandomNumberGenerator
    ) throws -> Move? {
        guard temperature >= 0 else {
            throw Lc0Error.invalidSetting(cause: "a temperature must be 0 or more, not \(temperature)")
        }
        guard (0...1).contains(floor) else {
            throw Lc0Error.invalidSetting(cause: "a floor must be from 0 to 1, not \(floor)")
        }
        guard temperature > 0 else { return bestMove }
        let likely = moves.prefix { $0.probability >= floor }
        var rest = Double.random(in: 0..<1, using: &generator)
        for (ranked, share) in zip(likely, softmax(likely.map(\.logit), temperature: temperature)) {
            rest -= share
            if rest < 0 { return ranked.move }
        }
        return bestMove  // no move reaches the floor, or rounding has left the shares just short of 1
    }

    public func chooseMove(temperature: Double = 0.8, floor: Double = 0.03) throws -> Move? {
        var generator = SystemRandomNumberGenerator()
        return try chooseMove(temperature: temperature, floor: floor, using: &generator)
    }
}

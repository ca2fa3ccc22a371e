/// The ratings for one position. Nil stands for one that was not set.
package struct Ratings: Sendable {
    let mover: Double?
    let opponent: Double?

    package init(mover: Double?, opponent: Double?) {
        self.mover = mover
        self.opponent = opponent
    }

    var withDefaults: (mover: Double, opponent: Double) { (mover ?? 1500, opponent ?? mover ?? 1500) }

    /// The same two players, one ply later.
    var swapped: Ratings { opponent == nil ? self : Ratings(mover: opponent, opponent: withDefaults.mover) }
}

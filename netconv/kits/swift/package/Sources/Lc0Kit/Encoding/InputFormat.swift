/// The ways in which Lc0 nets read a position. Nearly all nets, the first Maia too, are `classical`.
/// Maia-3 is no Lc0 net: see `Net.takesRatings`.
public enum InputFormat: Int, CaseIterable, Sendable {
    case classical = 1
    case castlingPlanes = 2
    case canonical = 3
    case canonicalHectoplies = 4
    case canonicalV2 = 5
    case canonicalHectopliesArmageddon = 132
    case canonicalV2Armageddon = 133

    var showsCastlingAsSquares: Bool { self != .classical }
    var isCanonical: Bool { self != .classical && self != .castlingPlanes }
    var countsInHundreds: Bool { isCanonical && self != .canonical }
    var showsRepetitionsOnly: Bool { self == .canonicalV2 || self == .canonicalV2Armageddon }
    var isArmageddon: Bool { self == .canonicalHectopliesArmageddon || self == .canonicalV2Armageddon }
}

/// What stands in for the positions before the first known one.
public enum HistoryFill: Sendable {
    /// That position again, unless it is the standard start. This is the engine's default.
    case fenOnly
    /// That position again, in any case.
    case always
    /// Empty planes.
    case no
}

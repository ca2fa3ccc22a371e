import Foundation

/// A rating, a floor or a search's limit that cannot be used.
public struct SettingError: LocalizedError, CustomStringConvertible, Equatable {
    public let description: String
    public var errorDescription: String? { description }

    init(_ description: String) { self.description = description }
}

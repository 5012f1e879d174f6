/// Takes what an erase is to remove out of the base states of one type of projection or server.
///
/// ```swift
/// try await log.erase(stream: "user-7", amending: [Amendment(Addresses.self) { $0.byUser["user-7"] = nil }])
/// ```
public struct Amendment: Sendable {
    /// Returns false if the base state is not of its type.
    let apply: @Sendable (inout BaseState) throws -> Bool
}

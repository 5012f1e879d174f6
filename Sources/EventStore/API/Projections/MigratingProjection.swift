/// A projection or a server that can bring a state of an earlier version up to date.
///
/// ```swift
/// extension Balances: MigratingProjection {
///     static func migrate(_ state: JSON, from version: Int) -> JSON {
///         version == 1 ? ["cents": state["balances"] ?? [:]] : state
///     }
/// }
/// ```
///
/// It is needed where a state cannot be made again from events: for the base state of a pruned log, and for the starting
/// state of a session that no longer decodes.
public protocol MigratingProjection: Projection {
    /// Turns a state of one version into a state of the next. It is called once for each step up to the current one.
    static func migrate(_ state: JSON, from version: Int) throws -> JSON
}

/// The Swift types that one handle has been used with. It warns where they and the log do not fit together.
package final class TypeRegistry: Sendable {
    private struct State {
        var schemas: [any AnyEventSchema] = []
        var lookedFor: Set<ObjectIdentifier> = []
        var catalog = NameCatalog()
        /// What that catalog means for each type. It holds nil if the type reads all of its family.
        var strangers: [ObjectIdentifier: Strangers?] = [:]
        /// For each type, the others that it has been warned of.
        var settledDoubts: [ObjectIdentifier: Set<String>] = [:]
    }

    private let state = Guarded(State())
    private let diagnostics: Diagnostics

    init(reportingTo diagnostics: Diagnostics) { self.diagnostics = diagnostics }

    /// What the types in use would make of old events.
    package var upcasts: Upcasts { Upcasts(schemas: state.withLock { $0.schemas }) }

    var schemas: [any AnyEventSchema] { state.withLock { $0.schemas } }

    func strangers(to schema: any AnyEventSchema, among catalog: NameCatalog) -> Strangers? {
        state.withLock { state in
            if state.catalog != catalog {
                state.catalog = catalog
                state.strangers = [:]
            }
            if let known = state.strangers[ObjectIdentifier(schema)] { return known }
            let found = Strangers(to: schema, among: catalog)
            let kept = found.own.isEmpty && found.doubtful.isEmpty ? nil : found
            state.strangers[ObjectIdentifier(schema)] = .some(kept)
            return kept
        }
    }

    /// Whether another Swift type may be a version of this one, and nobody has been told. One that is in use here is none.
    func isInDoubt(_ swiftName: String, for schema: any AnyEventSchema) -> Bool {
        guard state.withLock({ $0.settledDoubts[ObjectIdentifier(schema)]?.contains(swiftName) != true }) else {
            return false
        }
        guard schemas.contains(where: { RuntimeType($0.swiftType).fullName == swiftName }) else { return true }
        settleDoubt(swiftName, for: schema)
        return false
    }

    func settleDoubt(_ swiftName: String, for schema: any AnyEventSchema) {
        state.withLock { _ = $0.settledDoubts[ObjectIdentifier(schema), default: []].insert(swiftName) }
    }

    /// Warns if another Swift type in use claims one of this one's types. Two that declare one namespace mean to.
    package func register(_ schema: any AnyEventSchema) {
        let others = state.withLock { state -> [any AnyEventSchema] in
            guard !state.schemas.contains(where: { $0 === schema }), schema.swiftType != AnyEvent.self else {
                return []
            }
            defer { state.schemas.append(schema) }
            return state.schemas
        }
        for other in others where other.names.namespace.isEmpty || other.names.namespace != schema.names.namespace {
            guard let type = Set(other.names.claimed).intersection(schema.names.claimed).min() else { continue }
            diagnostics.warnOnce(
                "\(RuntimeType(other.swiftType).fullName) and \(RuntimeType(schema.swiftType).fullName) both claim the "
                    + "event type \(type.debugDescription), so each reads the other's events. If they mean different "
                    + "things, give each an `eventNamespace`.")
        }
    }

    /// Registers a type that is about to be read, and warns once if the log has events that it seems to have disowned.
    package func register(_ schema: any AnyEventSchema, reading view: LogView) throws {
        register(schema)
        guard !schema.names.unclaimed.isEmpty,
            state.withLock({ $0.lookedFor.insert(ObjectIdentifier(schema)).inserted })
        else { return }
        var scan = view.scan(.types(schema.names.unclaimed).limit(1), payloads: false)
        guard let found = try scan.next()?.first else { return }
        diagnostics.warnOnce(
            "\(schema.swiftType) skips the events of type \(found.type.debugDescription), as at position "
                + "\(found.position). If they are its own from before, claim them in `formerNames` or `splits`.")
    }

    /// Warns if a filter names a type that its Swift type lacks, as after a rename.
    package func check(_ filter: Query, of owner: @autoclosure () -> String, against schema: any AnyEventSchema) {
        guard filter.namesTypes else { return }
        for type in filter.namedTypes where schema.names.name(inQuery: type) == nil {
            diagnostics.warnOnce(
                "The filter of \(owner()) names the type \(type.debugDescription), which \(schema.swiftType) does not "
                    + "have. If it was renamed, add it to `formerNames`.")
        }
    }

    /// Warns if a query that goes by stored types misses some of the names that a type in use has had.
    func check(untyped query: Query) {
        guard query.namesTypes else { return }
        let types = query.namedTypes
        for schema in state.withLock({ $0.schemas }) {
            let missed = types.flatMap(schema.names.storedTypes(meaning:)).filter { !types.contains($0) }
            guard let type = missed.min() else { continue }
            diagnostics.warnOnce(
                "A query for \(types) misses the type \(type.debugDescription), which \(schema.swiftType) reads as one "
                    + "of those. Add `.includingFormerNames(of: \(schema.swiftType).self)`.")
        }
    }
}

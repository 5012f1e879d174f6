import EventStore

extension Store {
    /// Erases whole events. By default it leaves the rest of their cascades.
    @discardableResult package func erase(
        _ target: EraseTarget, includingCascades: Bool = false, amending amendments: [Amendment] = [],
        check: (LogView) throws -> Void = { _ in }
    ) throws -> Erasure {
        var request = EraseRequest(target, takingCascades: includingCascades)
        request.amendments = amendments
        return try erase(request, check: check)
    }
}

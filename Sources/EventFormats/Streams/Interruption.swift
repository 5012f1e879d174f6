import EventStoreToolPlatform

/// SIGINT or SIGTERM, in a program that first finishes what it has in hand. A second one ends it at once.
package struct Interruption: Error {
    /// It becomes readable for good when one comes.
    private static let notice = process_watch_interruptions()

    package init() {}

    /// From now on, the first such signal is only noted.
    package static func watch() { _ = notice }

    /// Blocks until one has come, or until there is input. Returns whether one has come.
    @discardableResult package static func wait(orForInputOn input: Descriptor? = nil) -> Bool {
        var requests = [notice, input?.number ?? -1].map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
        while poll(&requests, 2, -1) < 0 {}
        return requests[0].revents != 0
    }

    package static var hasCome: Bool {
        var request = pollfd(fd: notice, events: Int16(POLLIN), revents: 0)
        return poll(&request, 1, 0) > 0
    }

    /// If one has come, it now takes its course and ends the process.
    package static func takeEffect() { process_raise_interruption() }
}

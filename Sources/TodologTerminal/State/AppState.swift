import TodologTodos

/// Something that the view has asked for, and waits for.
enum Request: Equatable, Sendable {
    case send(TodoEvent)
    case travel(Destination)

    enum Destination: Equatable, Sendable {
        case first, latest
        /// So many changes later than the one at a position, or earlier if negative.
        case steps(Int, from: Int)
    }
}

/// What reaches the view from the bus, in the order of the log.
enum News: Sendable {
    /// A response for any view, set off by this process or another.
    case heard(TodoEvent)
    /// Too many rows came at once, and some were dropped.
    case flooded
    /// The list has changed in a way that no row tells, as by an erase.
    case listIsStale
    /// What a replica has yet to sync has changed.
    case outbox(AppState.Unsynced)
    /// Other processes' changes could not be read.
    case trouble(any Error)

    /// The pending request is committed, and this is the last event of its cascade.
    case answered(TodoEvent?)
    /// The pending request to travel is done. Nil if there is nothing further in that direction.
    case arrived(TodoMoment?)
    case failed(any Error)
}

enum AppEvent: Sendable {
    case terminal([TerminalInput])
    case news([News])
    /// Turns the loading mark.
    case tick
}

/// All that the terminal app knows. The screens are pure functions of it, and only ``reduce(_:)`` changes it.
struct AppState: Sendable {
    enum Screen: Sendable {
        case list
        /// Scrolled down by so many rows.
        case help(top: Int)
        case detail(Editor)
        case past(TodoMoment, ListCursor)
    }

    enum Phase: Equatable { case running, suspended, finished }

    struct Pending: Equatable {
        /// Tells a request from an equal one just before it.
        let number: Int
        let request: Request
    }

    struct Notice: Equatable {
        let text: String
        var isError = false
    }

    /// What is in a replica's outbox.
    struct Unsynced: Equatable {
        /// The todos with a change that waits.
        var todoIDs: Set<String> = []
        var refusedCount = 0
    }

    let session: String
    var size: Size
    var phase = Phase.running
    /// Why the app could not start.
    var failure: (any Error)?
    /// Rises whenever the screen may hold something that the app did not draw.
    var repaints = 0

    var screen = Screen.list
    var notice: Notice?

    var list = TodoListViewModel()
    var completedCount = 0
    var unsynced = Unsynced()
    var hasLoaded = false
    var isListStale = false
    /// Whether a whole list is on its way after a flood. It will hold every row that is heard before it.
    var isFlooded = false
    var cursor = ListCursor()
    /// The todos that were deleted here and can be brought back, latest last.
    var deletedIDs: [String] = []

    private(set) var pending: Pending? = Pending(number: 0, request: .send(.requestTodoViewModels))
    private var requestCount = 1
    var ticks = 0
    /// Keys wait here for the pending request, since its answer decides which screen they belong to.
    var typeahead: ArraySlice<Key> = []

    init(session: String, size: Size) {
        self.session = session
        self.size = size
    }

    var selectedRow: TodoViewModel? { cursor.row(in: list.rows) }

    mutating func reduce(_ event: AppEvent) {
        switch event {
        case .terminal(let inputs): for input in inputs { take(input) }
        case .news(let news): take(news)
        case .tick: ticks += 1
        }
        while phase == .running, pending == nil, let key = typeahead.popFirst() { press(key) }
        if phase == .running, pending == nil, isListStale {
            isListStale = false
            ask(.send(.requestTodoViewModels))
        }
        keepSelectionInSight()
    }

    mutating func ask(_ request: Request) {
        pending = Pending(number: requestCount, request: request)
        requestCount += 1
    }

    /// Ends the wait, and returns what it was for.
    mutating func settle() -> Request? { pending.take()?.request }

    private mutating func take(_ input: TerminalInput) {
        switch input {
        // The first Control-C waits its turn, so that nothing typed before it is lost. The second does not.
        case .key(.control("c")) where typeahead.contains(.control("c")): phase = .finished
        case .key(let key): typeahead.append(key)
        // It waits too: a process that stopped in the middle of a commit would hold up every other writer.
        case .askedToSuspend: typeahead.append(.control("z"))
        case .resized(let size): repaint(at: size)
        case .resumed(let size):
            if phase == .suspended { phase = .running }
            repaint(at: size)
        case .closed: phase = .finished
        }
    }

    private mutating func repaint(at size: Size) {
        self.size = size
        repaints += 1
    }

    private mutating func keepSelectionInSight() {
        cursor.settle(count: list.rows.count, height: bodyHeight)
        guard case .past(let moment, var cursor) = screen else { return }
        cursor.settle(count: moment.rows.count, height: bodyHeight)
        screen = .past(moment, cursor)
    }
}

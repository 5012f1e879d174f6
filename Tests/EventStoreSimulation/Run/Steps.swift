import EventStore

/// Something that a program does with the store. A new step needs a case here, and a line in `perform`.
enum Step: CaseIterable {
    case append, conditionalAppend, appendUnlessSeen, groupAppend, sendToBus, retry
    case follow, stream, query, reread, project, projectEntity, analyse, consume, mirror, alarms
    case erase, forget, prune, retract, upgrade, changeKey
    case compact, rebuild, verify, repair, backup, exit

    /// Whether an alteration that overtakes it may make it fail. Every other step starts again, or goes on.
    var keepsItsView: Bool { [.conditionalAppend, .appendUnlessSeen, .groupAppend, .follow, .stream].contains(self) }

    static func random(isDamaged: Bool, _ dice: inout Dice) -> Step {
        if isDamaged && dice.oneIn(3) { return .repair }
        let usual: [Step] = [.append, .append, .conditionalAppend, .groupAppend, .sendToBus, .follow, .mirror, .alarms]
        return dice.pick(dice.oneIn(2) ? usual : allCases)
    }
}

extension Simulation {
    func perform(_ step: Step, as program: Program, on store: Store) throws {
        switch step {
        case .append: try send(model.plan(withIDs: disk.dice.oneIn(2), &disk.dice), as: program, to: store)
        case .conditionalAppend: try appendConditionally(as: program, to: store)
        case .appendUnlessSeen: try appendUnlessSeen(as: program, to: store)
        case .groupAppend: try appendGroup(as: program, to: store)
        case .sendToBus: try send(model.planCascades(withIDs: disk.dice.oneIn(2), &disk.dice), as: program, to: store)
        case .retry: if !commitsToRetry.isEmpty { try send(dice.pick(commitsToRetry), as: program, to: store) }
        case .follow: program.followed = try read(store, after: program.followed, as: program).position
        case .stream: try stream(store, as: program)
        case .alarms: if !isShared { try useAlarms(as: program) }
        case .query: try query(store, as: program)
        case .reread: try reread(store, as: program)
        case .project: try project(store, as: program)
        case .projectEntity: try projectEntity(store, as: program)
        case .analyse: try analyse(store, as: program)
        case .consume: try consume(store, as: program)
        case .mirror: try mirror(store, as: program)
        case .erase: try erase(in: store, as: program)
        case .forget: try forget(in: store, as: program)
        case .prune: try prune(store, as: program)
        case .retract: try retract(in: store, as: program)
        case .upgrade: if !isShared { try upgrade(store, as: program) }
        case .changeKey: try changeKey(of: store, as: program)
        case .compact: try store.compact()
        case .rebuild: try store.rebuild()
        case .verify: try verify(store, as: program)
        case .repair: try repair(store, as: program)
        case .backup: try backUp(store, as: program)
        case .exit: program.exit()
        }
    }
}

# Exhaustive checks of the real code (see explorer.h), and mutants that they must catch. They borrow
# ThreadSanitizer's instrumentation, so they need a 64-bit build without a sanitizer.
if(WEFT_SANITIZE OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  return()
endif()

set(root ${PROJECT_SOURCE_DIR})
add_library(model-settings INTERFACE)
target_include_directories(model-settings INTERFACE ${root}/include ${root} ${root}/tests)
target_compile_definitions(model-settings INTERFACE WEFT_RING_SIZE=4U)
foreach(call epoll_ctl epoll_wait epoll_pwait nanosleep pthread_kill pthread_self
             pthread_mutex_lock pthread_mutex_unlock)
  target_link_options(model-settings INTERFACE -Wl,--wrap=${call})
endforeach()
set(instrument -fsanitize=thread -O2 -g0 $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)

add_library(model-explorer OBJECT model/explorer.c model/hooks.c model/kernel.c support/check.c
            ${root}/poll/alloc.c ${root}/poll/error.c)
target_compile_options(model-explorer PRIVATE -O2)
target_link_libraries(model-explorer PUBLIC model-settings)

set(sources poll/context.c poll/poll.c poll/slot.c poll/waiter.c
            exec/loop.c exec/queue.c exec/scheduler.c exec/strand.c)
list(TRANSFORM sources PREPEND ${root}/)
add_library(model-subject STATIC ${sources})
target_compile_options(model-subject PRIVATE ${instrument})
target_link_libraries(model-subject PUBLIC model-settings Threads::Threads)
set_target_properties(model-subject PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

function(model_program name model)
  add_executable(${name} $<TARGET_OBJECTS:model-${model}-scenarios> ${ARGN})
  target_link_libraries(${name} PRIVATE model-explorer model-subject)
  target_compile_options(${name} PRIVATE ${instrument} -w)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                        EXPORT_COMPILE_COMMANDS OFF)
endfunction()

foreach(model ring wake watch)
  add_library(model-${model}-scenarios OBJECT model/${model}.c)
  target_compile_options(model-${model}-scenarios PRIVATE ${instrument})
  target_link_libraries(model-${model}-scenarios PRIVATE model-settings)
  model_program(model-${model} ${model})
  weft_test(model-${model} model model-${model})
endforeach()

# Replaces OLD by NEW in a copy of FILE, and expects SCENARIO of MODEL to find a violation. If FILE
# is a header, the source to compile against the copy follows.
function(mutant name model scenario file old new)
  set(name mutant-${name})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/mutants/${name})
  file(READ ${root}/${file} text)
  string(REPLACE "${old}" "${new}" mutated "${text}")
  file(WRITE ${folder}/draft "${mutated}")
  configure_file(${folder}/draft ${folder}/${file} COPYONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${file})
  list(TRANSFORM ARGN PREPEND ${root}/)
  model_program(${name} ${model} ${folder}/${file} ${ARGN})
  target_include_directories(${name} BEFORE PRIVATE ${folder})
  weft_test(${name} model ${name} ${scenario})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${scenario}: violated")
  add_dependencies(mutants ${name})
endfunction()
add_custom_target(mutants)

mutant(no-fence-after-posting wake inside exec/idle.h
       "atomic_thread_fence(memory_order_seq_cst);\n    while" "while" exec/scheduler.c)
mutant(no-look-after-parking wake inside exec/scheduler.c
       "!any_has_work(loop) && is_running(loop)" "is_running(loop)")
mutant(no-stop-check-after-parking wake stop exec/scheduler.c
       "!any_has_work(loop) && is_running(loop)" "!any_has_work(loop)")
mutant(claim-ignored wake inside exec/scheduler.c
       "self->searching = weft__idle_unpark" "weft__idle_unpark")
mutant(searcher-wakes-nobody wake outside exec/scheduler.c
       "searched ? any_has_work(self->loop) : has_work(self)" "!searched && has_work(self)")
mutant(poller-wakes-nobody wake batch exec/scheduler.c
       "self->searching || self->unannounced" "self->searching")
mutant(early-wake-forgotten wake stop poll/waiter.c
       "timeout_ms = 0;" "waiter->state = PARKED;")
mutant(exit-before-the-signal wake stop poll/waiter.c "weft__await_zero(&waiter->wakers);" ";")
mutant(strand-released-with-work wake strand exec/strand.c
       "!(strand->first || inbox_of(state))" "!strand->first")
mutant(strand-held-twice wake urgent exec/strand.c
       "if (state & HELD)\n        return false;" "")
mutant(steal-unconfirmed ring two-thieves exec/ring.h
       "!atomic_compare_exchange_weak(&victim->head, &head, head + 1 + more)"
       "(victim->head = head + 1 + more, false)" exec/queue.c)
mutant(inbox-taken-in-two-steps ring backlog exec/queue.c
       "return atomic_load(list) ? atomic_exchange(list, NULL) : NULL;"
       "struct weft_task *tasks = *list; *list = NULL; return tasks;")
mutant(link-read-after-push ring backlog exec/queue.c "tasks = next;" "tasks = tasks->next;")
mutant(no-generation watch reuse poll/slot.c "generation_of(state) != generation || " "")
mutant(no-running-state watch rearm poll/slot.c "if (!(state & RUNNING))" "")
mutant(removal-told-early watch reuse poll/slot.c
       "return (state & (RUNNING | REMOVED)) != RUNNING;" "return true;")
mutant(pending-outlives-removal watch edge poll/slot.c "ARMED | PENDING" "ARMED")

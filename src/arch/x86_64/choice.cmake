# Everything is built.
set(left_out arch/aarch64/)

find_package(Zydis REQUIRED)
target_link_libraries(sonde_settings INTERFACE Zydis::Zydis)

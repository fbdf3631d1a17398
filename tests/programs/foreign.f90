! A module procedure takes nearly all the time.
module solver
contains
    subroutine relax(grid)
        real(8), intent(inout) :: grid(:)
        integer :: i
        do i = 2, size(grid)
            grid(i) = 0.5d0 * (grid(i - 1) + grid(i)) + 1d0
        end do
    end subroutine
end module

program foreign
    use solver
    real(8) :: grid(10000) = 1d0
    integer :: sweep
    do sweep = 1, 30000
        call relax(grid)
    end do
    print *, grid(10000)
end program
